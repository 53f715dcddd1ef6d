"""Files to snapshots, through the same codecs that read the live servers."""
