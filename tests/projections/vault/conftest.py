from vaults import desk, worked  # noqa: F401
