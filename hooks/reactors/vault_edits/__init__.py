"""The vault reactor: what a person changes in the vault becomes events."""
