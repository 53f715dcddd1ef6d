"""CEL, in which the device selectors of Dynamic Resource Allocation are written."""
