"""The networks that name a template's vertices."""
