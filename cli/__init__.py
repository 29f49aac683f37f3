"""What people and agents call: commands, the MCP server, the installer, importers and sync."""
