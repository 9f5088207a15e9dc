"""Reading limits off measured curves: the fewest bits, the most noise, the best for its size."""

import pandas as pd

_ROUNDING = 1e-7


def last_good(curve: pd.DataFrame, column: str, floor: float, *, falling: bool) -> float | None:
    """Walking `column` from its safe end, the last value before accuracy first drops below `floor`.

    A good value beyond a bad one is luck. None if even the first is bad.
    """
    ordered = curve.sort_values(column, ascending=not falling)
    good = ordered[(ordered["accuracy"] >= floor - _ROUNDING).cummin()]
    return good[column].iloc[-1].item() if len(good) else None


def frontier(points: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The points that are more accurate than every cheaper one, the cheapest first."""
    ordered = points.sort_values([cost, "accuracy"], ascending=[True, False])
    return ordered[ordered["accuracy"] > ordered["accuracy"].cummax().shift(fill_value=-1)]
