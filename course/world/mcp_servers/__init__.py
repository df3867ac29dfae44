"""Ways to run an MCP server that was written in a notebook. Importing them does not load mcp."""
