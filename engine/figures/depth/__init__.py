"""A model's layers: the player, the strip, the trails and the measures."""
