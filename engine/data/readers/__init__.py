"""Read or generate the graphs of Orrery's own datasets."""
