"""Streamlit pieces that the pages are built from."""
