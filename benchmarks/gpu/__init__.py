"""Check a GPU and time it, with one command."""
