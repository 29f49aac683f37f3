"""Search over the graph view: terms, the index, ranking, the gate and vectors."""
