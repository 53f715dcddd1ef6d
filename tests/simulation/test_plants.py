"""The checks can fail: the search finds each planted bug."""

import pytest

from tests.simulation.plants import PLANTS, Plant, planted
from tests.simulation.search import first_to_find
from trimtab.control.ledger import Ledger


@pytest.mark.parametrize("bug", PLANTS)
def test_the_search_finds_a_trimtab_that(bug):
    plant = PLANTS[bug]
    found = first_to_find(plant, [plant.seed, *range(100)])
    assert found is not None, "look further with `python -m tests.simulation --plants`, and note the seed in the plant"


def test_a_plant_whose_code_has_moved_says_so():
    with pytest.raises(LookupError, match=r"Ledger\.forget"), planted(Plant("marks", 0, Ledger.forget, "gone", "")):
        pass
