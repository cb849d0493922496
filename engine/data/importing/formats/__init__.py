"""A reader for each format, which gives tables or arrays."""
