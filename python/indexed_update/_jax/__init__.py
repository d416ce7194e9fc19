"""Functions of JAX's arrays. These modules import JAX."""
