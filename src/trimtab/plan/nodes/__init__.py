"""The cloud's groups beside the cluster's nodes: their health, and what the next one will be like."""
