"""The measurements behind docs/results.md and docs/speed.md. Run `python -m benchmarks --help`."""
