"""Speed beside peers. `python -m benchmarks` runs everything; each module also runs alone."""
