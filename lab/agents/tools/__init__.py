"""The device tools, written once for MCP clients, models and outside commands."""
