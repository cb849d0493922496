"""Many runs together: sweeps, and the papers' tables."""
