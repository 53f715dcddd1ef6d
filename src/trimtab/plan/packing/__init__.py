"""Vector bin packing with priced bins, on bare arrays. An `Order` checks its answers against the fit rules."""
