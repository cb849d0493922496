"""The run configuration, its presets and the training loop."""
