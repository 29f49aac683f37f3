"""The commands. Each module has a typer ``app``, and leaves the work to what it imports."""
