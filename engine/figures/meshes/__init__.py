"""Dense correspondence, in Plotly and PyVista."""
