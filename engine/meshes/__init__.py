"""All about meshes: their files, their geometry, the networks that match them, and the matcher."""
