"""Untrained flows on small graphs."""
