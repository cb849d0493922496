"""The upwind step of the PDEs, with one kernel a layer in each direction."""
