"""Look into a run or a graph, and use a trained model."""
