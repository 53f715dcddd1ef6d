"""What `plan`, `explain` and `snapshot` decide on: files, a snapshot or the live cluster, with flags on top."""
