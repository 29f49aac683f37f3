"""Reads a repository's files without starting git, which would be too slow for a hook."""
