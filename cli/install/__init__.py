"""Registering evlog with coding agents, checking that, and taking it out again."""
