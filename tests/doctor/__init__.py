"""The checks of `trimtab doctor`, one at a time."""
