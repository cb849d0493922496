"""Measures of graphs, and of what a network does to them through depth."""
