"""One adapter for each coding agent. Nothing outside this folder knows a client's names."""
