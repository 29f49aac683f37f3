"""The MCP server: tools and resources over the operations in ``cli.app``."""
