"""Meshes, their operators and distances, and changed copies of them."""
