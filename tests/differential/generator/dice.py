"""The generator's only source of chance. It takes sequences, never sets, so a seed fixes every choice."""

import random
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *options: T) -> T:
        return self.choice(options)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, options: Sequence[T], most: int = 2) -> list[T]:
        """At least one, with no repeats."""
        return self.sample(options, self.randint(1, min(most, len(options))))
