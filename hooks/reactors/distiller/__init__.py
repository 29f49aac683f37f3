"""The distiller: a reactor that asks a model what is worth keeping, and appends the answer."""
