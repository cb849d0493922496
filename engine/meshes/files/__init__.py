"""Read mesh files, and keep sets of meshes."""
