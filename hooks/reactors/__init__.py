"""Reactors: each looks at something outside the log, and appends what it finds."""
