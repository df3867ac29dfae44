"""Written answers go out to markers in sheets, and their marks and comments come back."""
