"""The ``vault`` view: memories as Obsidian notes."""
