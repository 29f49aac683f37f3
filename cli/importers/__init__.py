"""Importers: each reads one kind of source and yields items, which ``driver.run`` appends."""
