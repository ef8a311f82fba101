"""Agents that run outside the lab and reach their session over MCP."""
