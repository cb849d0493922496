"""Train, queue, resume, watch, sweep and tune."""
