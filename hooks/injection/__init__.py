"""What an agent is told unasked: when, how much, and what it has seen already."""
