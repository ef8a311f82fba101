"""`simlab mcp`: the lab as an MCP server."""
