"""Copying another Obsidian or SuperBrain vault into the log, from which it is rendered."""
