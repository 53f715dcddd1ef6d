"""The real controller under seeded faults. docs/reference/guarantees.md says what that shows."""
