"""The processes that the app starts."""
