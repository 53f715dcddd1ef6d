"""What `trimtab simulate` prints, and its HTML report."""
