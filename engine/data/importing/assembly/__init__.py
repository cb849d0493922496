"""Make the graph that is stored from what was read and understood."""
