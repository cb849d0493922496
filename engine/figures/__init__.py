"""Functions from results to Plotly figures, and to what the trajectory player draws."""
