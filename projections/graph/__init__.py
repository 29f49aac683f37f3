"""The ``graph`` view, which every search and every injection reads."""
