"""Train on meshes, and match two."""
