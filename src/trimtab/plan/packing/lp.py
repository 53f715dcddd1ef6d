"""As much of HiGHS as the packing needs, with types."""

import numpy as np

from trimtab.state.table import Floats, Ints

_OPTIONS: dict[str, bool | int | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "threads": 1,
    "mip_max_nodes": 100,
    "mip_rel_gap": 1e-5,
    # Each of these takes longer than a whole search does here.
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


class Program:
    """Minimise cost, with each row's sum at or above its floor, and no variable below zero."""

    def __init__(self, floors: Floats) -> None:
        import highspy  # Slow to import, and most decisions do without.

        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in _OPTIONS.items():
            self._highs.setOptionValue(option, value)
        self.add_rows(floors)

    @property
    def rows(self) -> int:
        return self._highs.getNumRow()

    def add_rows(self, floors: Floats) -> None:
        none = np.zeros(0, np.int32)
        self._highs.addRows(len(floors), floors, np.full(len(floors), np.inf), 0, none, none, floors[:0])

    def add(self, costs: Floats, columns: Floats) -> None:
        """`columns` is by variable and row."""
        variables, rows = np.nonzero(columns)
        starts = np.searchsorted(variables, np.arange(len(costs))).astype(np.int32)
        bounds = np.zeros(len(costs)), np.full(len(costs), np.inf)
        self._highs.addCols(
            len(costs), costs, *bounds, len(rows), starts, rows.astype(np.int32), columns[variables, rows]
        )

    def drop(self, variables: Ints) -> None:
        self._highs.deleteCols(len(variables), variables.astype(np.int32))

    def set_floors(self, floors: Floats) -> None:
        for row, floor in enumerate(floors.tolist()):
            self._highs.changeRowBounds(row, floor, np.inf)

    def set_ceilings(self, ceilings: Floats) -> None:
        """Of the first so many variables, as with costs."""
        variables = np.arange(len(ceilings), dtype=np.int32)
        self._highs.changeColsBounds(len(ceilings), variables, np.zeros(len(ceilings)), ceilings)

    def set_costs(self, costs: Floats) -> None:
        self._highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)

    def solve(self) -> tuple[Floats, Floats]:
        """The variables, and each row's dual. Callers treat both as advice, so a failure only costs quality."""
        if self._highs.run().name == "kError":
            # A process has one pool of HiGHS threads. If another caller sized it first, only 0 accepts that size.
            self._highs.setOptionValue("threads", 0)
            self._highs.run()
        solution = self._highs.getSolution()
        return np.fmax(solution.col_value, 0), np.fmax(solution.row_dual, 0)

    def solve_whole(self) -> Floats:
        """The best whole-number variables that a search of bounded size finds."""
        variables = np.arange(self._highs.getNumCol(), dtype=np.int32)
        self._highs.changeColsIntegrality(len(variables), variables, np.ones(len(variables), np.uint8))
        amounts: Floats = self.solve()[0].round()
        self._highs.changeColsIntegrality(len(variables), variables, np.zeros(len(variables), np.uint8))
        return amounts
