"""Running projectors: the runner, the registry, and opening a view."""
