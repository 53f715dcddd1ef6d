"""Scale-down: which nodes can go, which must, and which have a cheaper replacement."""
