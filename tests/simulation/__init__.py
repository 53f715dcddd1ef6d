"""The real controller under seeded faults. docs/guarantees.md says what that shows."""
