"""Input that is malformed, outsized or meant to mislead."""
