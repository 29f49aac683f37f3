"""The runner, the rules that turn events into memories, each view, and queries over them."""
