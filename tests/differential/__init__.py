"""Proof that trimtab's filters agree with kube-scheduler's: `python -m tests.differential --help`."""
