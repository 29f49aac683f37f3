"""The operations. Commands, MCP tools, the web page and the API all call these."""
