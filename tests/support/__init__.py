"""Real servers and small helpers, for the tests and the benchmarks."""
