"""The parts of the cost benchmarks: their cases, their rivals, their yardstick and the real scheduler."""
