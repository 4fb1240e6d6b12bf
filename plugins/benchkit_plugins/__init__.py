"""The built-in components. Each module is an ordinary plugin with its own entry point."""
