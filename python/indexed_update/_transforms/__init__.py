"""Function transforms: `jit`, derivatives, loops and branches."""
