"""CapacityBuffers and CapacityQuotas."""
