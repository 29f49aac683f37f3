"""Importers: each reads one kind of source and yields records, which ``driver.run`` appends."""
