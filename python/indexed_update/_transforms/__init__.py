"""What takes a function: `jit`, the derivatives, loops and branches."""
