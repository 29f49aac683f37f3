"""What a coding agent sets off: payloads in, context out, the detached worker and its reactors."""
