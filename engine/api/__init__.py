"""The calls that join the layers, for the pages, the command line and Python. They enforce read-only mode."""
