"""The first tests, the size of each later batch, and the instances that a batch is tested on."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tuning.core.pairs import in_proportion
from tuning.models.rows import Rows
from tuning.models.surrogate import Surrogate
from tuning.models.warp import hardness
from tuning.planning.protocols import Contest, Search

_DESIGN_SHARE, _LARGEST_DESIGN = 0.25, 120
_BATCH_SHARE, _BATCHES = 0.06, (4, 100)  # of the tests so far; fewer would teach too little to pay for a step
_LEAST_SHARE = 0.025  # A step reads every test, so this keeps the cost for each test flat.
_TESTS_PER_REPEAT = 400  # From 1,200 tests on, a vector may get one more repeat for so many.
RANDOM_UNTIL = 0.7  # of the search; after that it is too late to follow up what they find
_FINISHED_POWER = 4  # of the rate at which an instance's tests finish; see `_yields`
_PRIOR_TESTS = 4  # of an instance, that weigh as much as that rate over all instances
_GROUP = 4  # tests at least that share an instance and a seed, so that they can be compared
_RANDOM_SHARES = 0.15, 0.05  # of the tests ignore the model, in case it is wrong; fewer if they cost the most
_EVEN_SHARE = 0.2  # of the tests are spread evenly over the instances, in case their influences are wrong
_FEW_FAILURES = 0.1  # a sum of variances; below it, that share shrinks
_FAILURE_SHARE = 0.25  # is added for the instances on which some tests fail and others do not


class Pick(NamedTuple):
    point: np.ndarray
    repeats: int  # its tests, all on one instance


def spent(search: Search) -> int:
    """In vectors."""
    return len(search.observations.tests) // search.tests_per_vector


def progress(search: Search) -> float:
    """Of the search, from 0 to 1."""
    return spent(search) / max(1, spent(search) + max(0, search.room))


def batch_size(search: Search, batch: int | None) -> int:
    usual = max(int(np.clip(_BATCH_SHARE * spent(search), *_BATCHES)), int(_LEAST_SHARE * spent(search)))
    return min(batch or max(search.demand, usual), max(1, search.room))


def most_repeats(search: Search) -> int:
    """Of a vector on one instance. The model sees their mean, so its cells grow with the study."""
    if search.tests_per_vector > 1 or not search.observations.pairs.is_random:
        return 1
    return max(1, spent(search) // _TESTS_PER_REPEAT - 1)


def laid_out(search: Search, picks: list[Pick], model: Surrogate) -> tuple[np.ndarray, list[int]]:
    """A contest's points and instances. The points take the instances in turn, and one test each.

    So the picks go in blocks as long as the list of instances, and a block that stands several times in a
    row meets the same instances with other seeds. Its picks are repeated as often as they ask on average.
    """
    picks = sorted(picks, key=lambda pick: -pick.repeats)
    most, chosen = picks[0].repeats, instances(search, len(picks), model.rows, model.influences)
    width, points = max(1, len(chosen)), list[np.ndarray]()
    for start in range(0, len(picks), width):
        block = picks[start : start + width]
        rounds = sum(pick.repeats for pick in block) // width if len(block) == width else 1
        points += [pick.point for pick in block] * rounds
    return np.array(points), chosen if most == 1 else (chosen or [0]) * most


def opening(search: Search, batch: int | None) -> Contest | None:
    """The next contest as long as there are too few results for a model."""
    if not search.steps:  # Earlier rows stand in for half of the design, until they prove wrong.
        return contest(search, full_size(search, search.room, batch) // (2 if search.earlier.rows else 1))
    observations, first = search.observations, set(search.steps[0].entrants)
    is_half_back = 2 * len(observations.seen) >= len(first) or not observations.tests.unseen
    is_ready = observations.lowest < np.inf and is_half_back
    return None if is_ready else contest(search, batch_size(search, batch))


def explorers(search: Search, size: int) -> int:
    """How many of a batch are chosen without the model."""
    return int(_RANDOM_SHARES[search.settings.timed] * size + search.rng.random()) if is_early(search) else 0


def is_early(search: Search) -> bool:
    """Whether enough of the search is left to follow up a new find."""
    return progress(search) < RANDOM_UNTIL


def full_size(search: Search, room: int, batch: int | None) -> int:
    size = min(_LARGEST_DESIGN, max(4, int(_DESIGN_SHARE * room), min(room // 3, len(search.space) + 6)))
    if search.settings.timed:  # Most random vectors are slow or capped, and say little.
        size = min(size, len(search.space) + 6)
    whole_batches = size + -size % (batch or 1)
    return max(size, min(whole_batches, room // 3))


def contest(search: Search, size: int) -> Contest:
    """A Latin hypercube. In a large space with defaults, each point changes only some of them."""
    points, count = search.hypercube(size), len(search.space)
    if (defaults := search.settings.defaults) is not None:
        changes = np.exp(search.rng.uniform(np.log(5), np.log(max(10, count / 2)), (size, 1)))
        is_active = [name in defaults for name in search.space]
        kept = (search.rng.random(points.shape) > changes / count) & is_active
        points = np.where(kept, search.candidates[0].point, points)
    return Contest(
        points,
        again=[] if search.steps else search.settings.default_numbers,
        fresh=bool(search.steps),
        instances=instances(search, size),
        state=search.state,
    )


def instances(search: Search, size: int, rows: Rows | None = None, influences: Any = None) -> list[int]:
    """Instances for `size` tests: each time the one that is furthest behind its share of all tests.

    Shares follow the `influences` of the rows' instances on the utility. They are lower where tests are
    costly or often stopped.
    """
    settings, tests = search.settings, search.observations.pairs.instance_tests
    count, groups = len(settings.instances), max(1, size // _GROUP)
    if count < 2:  # A batch then shares one seed. A quantile or a true mean needs many: one for each group.
        needs_seeds = settings.quantile is not None or settings.has_trade_offs
        return [0] * groups if needs_seeds and search.observations.pairs.is_random else []
    shares = np.ones(count)
    if rows is not None:
        shares *= np.median(influences)  # for those that have no test yet
        shares[rows.indices] = influences
        shares = _EVEN_SHARE / count + (1 - _EVEN_SHARE) * shares / shares.sum()
        shares += _FAILURE_SHARE * _failure_shares(search)
        shares *= _yields(search, rows[~rows.is_earlier])
    counts = np.array([tests[index] for index in range(count)]) + 1e-6 * search.rng.random(count)  # no ties
    return list(islice(in_proportion(shares, counts, size / groups), groups))


def _yields(search: Search, rows: Rows) -> np.ndarray:
    """How much a test on each instance is likely to teach for its cost, which counts if time is budgeted.

    The square root is that of the optimal allocation in stratified sampling. A stopped test teaches little.
    Under a budget of time, both fade as it is spent. Otherwise the cheap instances would get thousands of
    tests, although only the hard ones can show whether what they taught carries over.
    """
    count, times = len(search.settings.instances), search.costs(rows.numbers.tolist())
    weight = max(0.0, 1 - search.share_spent) if times.any() else 1.0
    finished, tests = (np.bincount(rows.instances, one, count) for one in (~rows.censored, None))
    rates = (finished + _PRIOR_TESTS * np.mean(~rows.censored)) / (tests + _PRIOR_TESTS)
    return (rates**_FINISHED_POWER / np.sqrt(hardness(times, rows.instances, count))) ** weight


def _failure_shares(search: Search) -> np.ndarray:
    """Each instance's part in the variance of failures. Its influence knows only the tests that gave a value.

    All are 0 without failures, and otherwise they sum to at most 1.
    """
    observations, count = search.observations, len(search.settings.instances)
    tests = observations.sample() if observations.failures else []
    places = np.array([test.instance_index for test in tests], dtype=int)
    failed = np.bincount(places, [test.status == "failed" for test in tests], count)
    rates = failed / np.maximum(np.bincount(places, minlength=count), 1)
    variances = rates * (1 - rates)
    return variances / max(variances.sum(), _FEW_FAILURES)
