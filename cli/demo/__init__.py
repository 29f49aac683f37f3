"""A made-up history, to show evlog without a client."""
