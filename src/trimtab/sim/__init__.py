"""An in-memory cluster and cloud on a virtual clock, for the real controller to run against."""
