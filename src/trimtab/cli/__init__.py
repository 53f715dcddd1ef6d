"""The command line: flags to policy, and the wiring of every other layer."""
