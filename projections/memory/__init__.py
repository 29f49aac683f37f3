"""Memories: the model, the ledger that keeps them, and the rules that derive them."""
