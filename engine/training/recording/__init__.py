"""Record an epoch as a CUDA graph, where that is known to change no result."""
