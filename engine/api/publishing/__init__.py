"""Tables, figures, reports, archives and the tour."""
