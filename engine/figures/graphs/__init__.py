"""Drawings of a graph, and of its bottlenecks."""
