"""Cloud adapters: each a pure codec and a client behind the `Provider` protocol."""
