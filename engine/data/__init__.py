"""Datasets, their files and their splits."""
