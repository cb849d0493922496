"""Graph operators, collapsing nodes, fluxes and time steps, written to read like their equations."""
