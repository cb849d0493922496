"""Choose, show and follow runs."""
