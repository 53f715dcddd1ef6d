"""What `trimtab plan` prints."""
