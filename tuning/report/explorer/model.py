"""A landscape's model as data for scripts/model.js, and its tests for scripts/tested.js."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from tuning._base.records import Test
from tuning.landscape.omitted import Omitted
from tuning.landscape.surface import Surface
from tuning.report.explorer.packing import packed


def candidates(surface: Surface) -> list[int]:
    """The candidate number of each of the surface's vectors."""
    return sorted({test.candidate for test in surface.data.tests})


def members(surface: Surface) -> list[int]:
    """The candidates that the model was fitted to, in its order."""
    return [] if surface.model is None else np.array(candidates(surface))[surface.members].tolist()


def model_data(surface: Surface, rows: Mapping[int, int], instances: Sequence[int]) -> dict[str, Any]:
    """`rows` gives each candidate's place among the page's vectors.

    `instances` lists those of the page's menu, by their places in the study's list.
    """
    tables = [_table(surface, None, None)] + [
        _table(surface, instances.index(index), number)
        for number, index in enumerate(surface.data.instance_indices)
        if index in instances
    ]
    # The axes and colours span what the model predicts for the best, a typical and a poor vector.
    leaders = surface.data.points[np.argsort(surface.tested)[:64]]
    anywhere, tested = (surface.predict(points)[0] for points in (surface.sample, leaders))
    levels = [min(tested.min(), anywhere.min()), np.median(anywhere), max(tested.max(), anywhere.max())]
    terms = surface.model and {name: packed(term) for name, term in surface.model.terms().items()}
    return {
        "terms": terms,
        "members": [rows[candidate] for candidate in members(surface)],
        "modelled": np.flatnonzero(surface.varied).tolist(),
        "held": [[at, surface.held[at]] for at in np.flatnonzero(surface.fixed).tolist()],
        "omitted": _omitted(surface.omitted),
        "leftOut": [at for at, name in enumerate(surface.space) if name not in surface.names],
        "mean": surface.mean,
        "spread": surface.spread,
        "knownBelow": float(surface.known_below),
        "sign": surface.settings.sign,
        "nodes": packed(surface.to_loss.nodes),
        "tables": tables,
        "isPositive": bool((surface.settings.sign * surface.data.losses > 0).all()),
        "levels": [float(level) for level in levels],
    }


def _omitted(omitted: Omitted | None) -> dict[str, Any]:
    if omitted is None or not omitted.slope:
        return {"columns": [], "slope": 0}
    return {"columns": omitted.columns.tolist(), "slope": omitted.slope}


def _table(surface: Surface, place: int | None, number: int | None) -> dict[str, Any]:
    table, variance = surface.on_instance(number)
    return {"instance": place, "losses": packed(table.losses), "variance": float(variance)}


def outcome_rows(tests: Sequence[Test], rows: Mapping[int, int], instances: Sequence[int]) -> list[list[Any]]:
    """A row for each vector and instance of the menu, in which -1 stands for all other instances.

    After those two it holds the first test's number; how many tests there were, failed and were capped; and
    the mean of the rest.
    """
    places: dict[int | None, int] = {index: place for place, index in enumerate(instances)}
    groups = defaultdict[tuple[int, int], list[Test]](list)
    for test in tests:
        if test.candidate in rows:
            groups[rows[test.candidate], places.get(test.instance_index, -1)].append(test)
    table = []
    for key, group in groups.items():
        values = [test.value / len(group) for test in group if test.value is not None]  # no sum overflows
        failed, capped = sum(test.failed for test in group), sum(test.status == "capped" for test in group)
        mean = fmean(values or [0]) * len(group)
        table.append([*key, group[0].number, len(group), failed, capped, float(f"{mean:.12g}")])
    return table
