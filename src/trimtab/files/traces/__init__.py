"""The traces that `simulate` replays: CSV files, and the recordings of `run --record`."""
