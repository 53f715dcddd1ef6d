"""The single-writer store, and the read-only view of it that one step plans on."""
