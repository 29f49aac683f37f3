"""Looking after the store: purge, verify, repair, backup, restore and doctor."""
