"""What a running controller tells, beside its metrics and status page: the log, Events, and its other pages."""
