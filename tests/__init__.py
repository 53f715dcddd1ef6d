"""The tests of trimtab."""
