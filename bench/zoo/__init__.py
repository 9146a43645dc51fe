"""Real models, for `make test-models`, `make bench` and the examples."""
