"""Pages that need no kernel, and that survive an untrusted notebook."""
