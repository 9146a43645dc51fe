"""Measures Stepwell beside its peers. `bench/run` starts it; docs/performance.md has the method."""
