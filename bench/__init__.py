"""Benchmarks: `make bench`. Each runs `trimtab plan` as a user would, and checks the answer."""
