"""What holds for every provider: the guard, the conformance suite, plugins."""
