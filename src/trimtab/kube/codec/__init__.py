"""Kubernetes objects, to and from the model, with no I/O. `kinds` lists them, and leads to the decoder of each."""
