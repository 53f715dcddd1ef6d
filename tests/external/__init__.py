"""The external gRPC provider and expander, against servers of our own on loopback."""

import os

# Each server that stops would be remarked on.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
