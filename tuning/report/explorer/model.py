"""A landscape's model as data for scripts/model.js, and its tests for scripts/tested.js."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from tuning._base.records import Test
from tuning._base.text import show
from tuning.landscape.surface import Surface
from tuning.models.failure_rates import FailureRates
from tuning.models.posterior import Posterior
from tuning.models.surrogate import RATES
from tuning.models.tails import Tails
from tuning.report.explorer.packing import packed


def members(surface: Surface) -> set[int]:
    """The candidates that the model was fitted to."""
    model = surface.model
    return set((model.failures.posterior.process if model.failures else model).rows.candidates.tolist())


def model_data(surface: Surface, rows: Mapping[int, int], instances: Sequence[int]) -> dict[str, Any]:
    """`rows` gives each candidate's place among the page's vectors.

    `instances` lists those of the page's menu, by their places in the study's list.
    """
    model, smearing = surface.model, surface.model.smearing
    tables = [_table(surface, None, None)] + [
        _table(surface, instances.index(index), number)
        for number, index in enumerate(model.rows.indices.tolist())
        if index in instances
    ]
    # The axes and colours span what the model predicts for the best, a typical and a poor vector.
    predicted = surface.predict(
        np.vstack([surface.sample, surface.points[np.argsort(surface.tested())[:64]]])
    )
    losses = predicted.losses()
    levels = (
        losses.argmin(),
        losses[: len(surface.sample)].argsort()[len(surface.sample) // 2],
        losses.argmax(),
    )
    return {
        "found": surface.found,
        "isFlat": surface.is_flat,
        "process": _process(model.posterior, rows),
        "held": [[at, surface.held[at]] for at in np.flatnonzero(surface.fixed).tolist()],
        "tails": _tails(model.tails),
        "failures": _failures(model.failures, rows),
        "rates": packed(RATES),
        "byRate": list(map(packed, smearing.effects_of_failures(RATES))),
        "price": packed(model.utility.price),
        "influences": packed(model.influences),
        "instanceLevels": packed(smearing.levels),
        "byInstance": [] if smearing.pools_latent_values else list(map(packed, smearing.tables)),
        "spread": surface.spread,
        "nugget": surface.nugget,
        "sign": surface.settings.sign,
        "isGeometric": surface.settings.geometric,
        "nodes": packed(smearing.nodes),
        "tables": tables,
        "isPositive": bool((surface.settings.values(model.rows.losses) > 0).all()),
        "levels": [
            {
                "latent": predicted.latent[at],
                "tail": predicted.tails[at],
                "score": predicted.scores[at],
            }
            for at in levels
        ],
    }


def _process(posterior: Posterior, rows: Mapping[int, int]) -> dict[str, Any]:
    process, kernel = posterior.process, posterior.kernel
    (columns, _, sizes), shares = kernel.polynomials, process.seed_shares
    is_shared = np.bincount(shares.indices) > 1  # A seed that one cell has to itself is part of its noise.
    return {
        "members": [
            rows[one] for one in process.rows.candidates[np.unique(process.cells, return_index=True)[1]]
        ],
        "lengths": packed(kernel.lengths),
        "sizes": [sizes[columns == column].tolist() for column in range(len(kernel.lengths))],
        "anchor": packed(kernel.anchor),
        "variance": kernel.variance,
        "pairs": kernel.hyper.pairs,
        "trendSize": kernel.trend_size,
        "meanDistance": kernel.mean_distance,
        "own": posterior.own,
        "loadings": process.loadings.tolist(),
        "level": posterior.level,
        "shift": kernel.hyper.shift,
        "scale": posterior.scale,
        "levels": packed(posterior.levels),
        "places": process.places.tolist(),
        "counts": process.counts.tolist(),
        "seeds": [
            seeds[is_shared[seeds]].tolist() for seeds in np.split(shares.indices, shares.indptr[1:-1])
        ],
        "noises": packed(posterior.cell_noises + kernel.hyper.shift / process.counts),
        "alpha": packed(posterior.alpha),
    }


def _tails(tails: Tails | None) -> dict[str, Any]:
    if tails is None:
        return {"size": 0, "effects": []}
    columns = np.flatnonzero(tails.slopes).tolist()
    return {
        "size": tails.size,
        "effects": [[at, tails.slopes[at], tails.low[at], tails.high[at]] for at in columns],
    }


def _failures(failures: FailureRates | None, rows: Mapping[int, int]) -> dict[str, Any] | None:
    if failures is None:
        return None
    table = {
        "nodes": packed(failures.nodes),
        "rates": packed(failures.rates),
        "mixture": packed(failures.mixture),
    }
    return table | {"process": _process(failures.posterior, rows)}


def _table(surface: Surface, place: int | None, number: int | None) -> dict[str, Any]:
    smearing, (variance, known_below) = surface.model.smearing, surface.limits(number)
    losses = packed(smearing.table if number is None else smearing.tables[number])
    return {
        "instance": place,
        "number": number,
        "losses": losses,
        "variance": variance,
        "knownBelow": known_below,
    }


def outcome_rows(tests: Sequence[Test], rows: Mapping[int, int], instances: Sequence[int]) -> list[list[Any]]:
    """A row for each vector and instance of the menu, in which -1 stands for all other instances.

    After those two it holds the first test's number; how many tests there were, failed and were capped; the
    mean of the rest; and, with instances, the name of theirs or else how many they have.
    """
    places: dict[int | None, int] = {index: place for place, index in enumerate(instances)}
    groups = defaultdict[tuple[int, int], list[Test]](list)
    for test in tests:
        if test.candidate in rows:
            groups[rows[test.candidate], places.get(test.instance_index, -1)].append(test)
    table: list[list[Any]] = []
    for key, group in groups.items():
        values = [test.value / len(group) for test in group if test.value is not None]  # no sum overflows
        failed, capped = sum(test.failed for test in group), sum(test.status == "capped" for test in group)
        mean = fmean(values or [0]) * len(group)
        table.append([*key, group[0].number, len(group), failed, capped, float(f"{mean:.12g}")])
        if group[0].instance_index is not None:
            count = len({test.instance_index for test in group})
            table[-1].append(show(group[0].instance)[-60:] if count == 1 else count)
    return table
