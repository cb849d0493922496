"""The run store, its queue and the worker that empties it."""
