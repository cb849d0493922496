"""Faster replacements for the operators of `dynamics.backend.Backend`, and the registry that chooses among them."""
