"""Sets of meshes in one vertex order: how they are read, kept and measured."""
