"""Vector bin packing with priced bins, on bare arrays. It knows nothing of Kubernetes; an `Order` checks its answers."""
