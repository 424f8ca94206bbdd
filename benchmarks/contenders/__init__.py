"""One module for each contender. Each runs in a process of its own, and serves benchmarks.harness."""
