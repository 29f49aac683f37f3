"""The operations. Each takes a `Workspace` and returns typed values.

Commands, MCP tools, the web page and the Python API call these and only present the results.
"""
