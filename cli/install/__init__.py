"""Registering evlog with Claude Code, and taking it out again."""
