"""The Python functions. Each calls what the command of its name calls."""
