"""Frozen values that every other layer speaks in. Nothing here does I/O."""
