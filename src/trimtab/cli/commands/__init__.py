"""One module for each command, named after it, with a `main(options)` that returns the exit code. The other modules
are parts of those."""
