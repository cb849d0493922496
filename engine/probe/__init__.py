"""Find a model's states, measure them, and diagnose it."""
