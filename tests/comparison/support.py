"""A cheap task, and tuners whose winners are known."""

import os
import random
from dataclasses import dataclass

from tuning import Contest, RandomSearch, Real, Repeat, Space
from tuning.comparison import compare

SPACE = Space(x=Real(0, 1))


def bowl(params, seed):
    return (params["x"] - 0.3) ** 2 + random.Random(f"{seed} {params['x']}").gauss(0, 0.01)


class Logged:
    """The bowl, which notes its calls and can be interrupted at one of them."""

    def __init__(self, stop=None):
        self.calls, self.stop = [], stop

    def __call__(self, params, seed):
        if len(self.calls) == self.stop:
            raise KeyboardInterrupt
        self.calls.append((params["x"], seed))
        return bowl(params, seed)


@dataclass(frozen=True)
class Within:
    """Tries a single random value between `low` and `high`, which therefore wins."""

    low: float
    high: float

    def propose(self, search):
        return None if search.steps else Contest([[search.rng.uniform(self.low, self.high)]])


@dataclass(frozen=True)
class Breaks:
    """Random search that raises, or ends its process, in the study with this seed."""

    seed: int
    fatally: bool = False

    def propose(self, search):
        if search.steps and search.settings.seed == self.seed:
            if self.fatally:
                os._exit(3)
            raise ZeroDivisionError("no luck")
        return RandomSearch().propose(search)


PAIR = {"five": RandomSearch(), "one": (RandomSearch(), Repeat(1))}


def small(target=bowl, variants=PAIR, space=SPACE, **changes):
    return compare(
        target, space, variants, **{"budget": 40, "repeats": 3, "seed": 1, "scoring": 12} | changes
    )


def figures(comparison):
    """All tables but the one of times."""
    return {name: table.rows for name, table in comparison.tables.items() if name != "costs"}
