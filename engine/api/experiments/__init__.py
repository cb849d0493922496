"""Remedies, grids and the papers' studies."""
