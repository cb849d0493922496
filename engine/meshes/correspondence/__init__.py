"""Dense correspondence between meshes."""
