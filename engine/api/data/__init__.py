"""Load, import and describe graphs and sets of meshes."""
