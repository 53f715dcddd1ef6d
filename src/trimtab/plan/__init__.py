"""Deciding: a pure function from a snapshot to a plan. Start at `planner.plan`."""
