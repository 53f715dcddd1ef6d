"""Benchmarks: `make bench`. Each has a `TITLE` and a `run` that returns figures, and checks the answers it times."""
