"""Map any mesh to any other, through the template of a trained matcher."""
