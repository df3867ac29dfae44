"""What a class keeps, and how each file of it is read and written."""
