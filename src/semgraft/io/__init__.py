"""Opening text, and writing tables and whole files."""
