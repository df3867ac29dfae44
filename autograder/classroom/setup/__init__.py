"""Makes a class, and changes what it asks of its students."""
