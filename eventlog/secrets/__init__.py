"""Finds secrets in text: by their form, by the name beside them, or by their place in a command."""
