"""Pure rules from a stream of records to the memories that it holds."""
