"""From what happened in a session, in neutral terms, to records."""
