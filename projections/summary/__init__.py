"""The ``summary`` view: the block that a client loads in every session."""
