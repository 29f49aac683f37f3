from vaults import desk, other, worked  # noqa: F401
