"""`trimtab simulate`, its traces and its reports."""
