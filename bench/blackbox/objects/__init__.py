"""The cluster that is measured on, as JSON of the size and shape that a real one has."""
