"""The file of an imported graph, and what it says of its origin."""
