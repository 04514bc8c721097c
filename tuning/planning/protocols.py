"""What tuners and estimators are, what they are shown, and what they answer."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core import failures, scores
from tuning.core.candidate import Candidate
from tuning.core.earlier import Earlier
from tuning.core.history import History
from tuning.core.observations import Observations, TestTable
from tuning.core.scores import Table
from tuning.core.selection import Predictions, Selector
from tuning.core.settings import Settings
from tuning.core.step import Step
from tuning.planning import capping
from tuning.space import Space


@dataclass(frozen=True)
class Contest:
    """A batch of vectors that a tuner wants tested and ranked. It comes back in `Search.steps`.

    points: vectors to enter, as rows in the unit cube. The study clips them, and moves forbidden ones.
    again: known candidates to enter too, which may get more tests.
    rivals: known candidates that are only compared against.
    keep: how many of the best must be told from the rest. Racing needs it.
    fresh: move on to unused seeds and the next instances, instead of those of the last contest.
    favourites: known candidates that a model thinks best. The first becomes the incumbent without further
        tests, and all enter the final race.
    state: anything small that JSON can hold. It is stored, and comes back as `Search.state`.
    instances: indices of instances, each with a new seed. If entrants get one test each, they take these in
        turn.
    best_time: when time is tuned, the best vector's predicted time on a median instance. Limits follow it.
    """

    points: Any
    again: Sequence[int] = ()
    rivals: Sequence[int] = ()
    keep: int = 1
    fresh: bool = False
    favourites: Sequence[int] = ()
    state: Any = None
    instances: Sequence[int] = ()
    best_time: float | None = None


@dataclass(frozen=True)
class Search:
    """The study as a tuner sees it. A candidate is a distinct vector, known by its number.

    rng: this step's random generator, the only one that a tuner may use.
    room: how many new vectors the rest of the search can afford, at `tests_per_vector` each. Under a budget
        of time it is a forecast. A later contest that does not fit is cut short, and is not in `steps`.
    cache: a dict for what is costly to rebuild. It is empty after a resume. All else is read-only.
    demand: how many new vectors would keep the workers busy; 0 in a reproducible study.
    """

    _history: History
    rng: np.random.Generator
    tests_per_vector: int
    room: int
    cache: dict[str, Any]
    demand: int = 0

    @property
    def settings(self) -> Settings:
        """Such as `instances`, `defaults`, `quantile`, `objectives`, `requirements` and `timed`."""
        return self._history.settings

    @property
    def observations(self) -> Observations:
        """The table of tests. Only its `seen` tests have a result."""
        return self._history.observations

    @property
    def earlier(self) -> Earlier:
        """Its `rows` are the tests that were passed as `earlier`."""
        return self._history.earlier

    @property
    def selector(self) -> Selector:
        """How the study will choose among predictions, if it has trade-offs."""
        return Selector(self.observations, self._history.stage.validation)

    @property
    def share_spent(self) -> float:
        """Of the budget that is nearest to its end."""
        return self._history.stage.budget.share(self._history.spent)

    @property
    def space(self) -> Space:
        return self.settings.space

    @property
    def steps(self) -> Sequence[Step]:
        """This tuner's contests so far, each with its `points`, `entrants` and, once over, `ranking`.

        `entrants` has a candidate for each row of `points`, then those of `again`. `ranking` has each entrant
        and rival once, best first.
        """
        return self._history.contests

    @property
    def state(self) -> Any:
        return self.steps[-1].state if self.steps else None

    @property
    def candidates(self) -> Sequence[Candidate]:
        """Every distinct vector so far, with its `params` and its `point` in the unit cube."""
        return self._history.candidates

    @property
    def incumbent(self) -> int:
        """The best candidate so far. There is one from the end of the first contest."""
        if self._history.incumbent is None:
            raise LookupError("There is no incumbent until a contest has its ranking.")
        return self._history.incumbent

    @property
    def starts(self) -> list[int]:
        """The starting vectors and the best earlier ones, if they work; best first once they are ranked."""
        numbers = (number for step in self._history.starts for number in step.ranking or step.entrants)
        return [number for number in dict.fromkeys(numbers) if self.candidates[number].works]

    def table(self, steps: Sequence[Step] | None = None) -> TestTable:
        """The tests of some contests, by default of all, with those that are still out."""
        numbers = [n for step in (self.steps if steps is None else steps) for n in step.tests]
        return self.rows(filter(self.observations.is_current, numbers))

    def rows(self, numbers: Iterable[int]) -> TestTable:
        """The tests that have these numbers."""
        return self.observations.columns([self._history.tests[number] for number in numbers])

    def costs(self, numbers: Iterable[int]) -> np.ndarray:
        """What these tests have taken from a budget of time; zeros if there is none."""
        return np.array([self._history.cost(self._history.tests[number]) for number in numbers])

    def to_rerun(self, promising: Iterable[int], slow: Iterable[int]) -> list[int]:
        """Capped vectors to enter `again`: a promising one, and two whose limits have risen since."""
        history = self._history
        outgrown = capping.outgrown(history, slow, history.pairs.known)[:2]
        return [number for number, _ in [*capping.reruns(history, promising), *outgrown]]

    def losses(self, candidates: Sequence[int]) -> np.ndarray:
        """Utilities, lower being better, with failures penalised and instance effects removed."""
        return scores.utilities(self.observations, candidates)

    def excused(self, candidates: Sequence[int]) -> np.ndarray:
        """Whether each one's failures are put down to chance, since tests fail as often everywhere else."""
        return ~failures.risk(self.observations, candidates).charged

    def tested(self, params: Params) -> bool:
        """Whether a vector has a test, which may still be out."""
        (number,), new = self._history.candidates.enter([params])
        return not new and bool(self.candidates[number].tests)

    def sample(self, count: int) -> np.ndarray:
        """Independent uniform points among those allowed."""
        return np.array([self.space.draw(self.rng) for _ in range(count)])

    def hypercube(self, count: int) -> np.ndarray:
        """A Latin hypercube, with a random allowed point in place of each forbidden one."""
        space = self.space
        cells = self.rng.permuted(np.tile(np.arange(count), (len(space), 1)), axis=1).T
        points = (cells + self.rng.random(cells.shape)) / count
        return np.array([p if space.allows(space.decode(p)) else space.draw(self.rng) for p in points])


@runtime_checkable
class Tuner(Protocol):
    """Chooses the vectors to test. It holds settings only, so one object serves any number of studies.

    Four attributes are optional: `estimator`, its default (else `Repeat(5)`); `widens`, true to have that
    default give more tests until every instance has one; `final_share`, the share of the search that goes
    to the final race (else a tenth, or a fifth when time is tuned); and `asynchronous`,
    true to be asked while contests are still open. A tuner needs `widens` or `fresh` contests to meet more
    than its first few instances.

    A tuner with a model may add the methods `rank(search, candidates)`, which orders the final race, and
    `predict(search, candidates)`, by which a study with several objectives or requirements chooses.
    """

    def propose(self, search: Search) -> Contest | None:
        """The next contest, or None if nothing is left to try with the results so far."""


@runtime_checkable
class Predictor(Protocol):
    """A tuner with a model may have this method too. A study with trade-offs then chooses by it."""

    def predict(self, search: Search, candidates: Sequence[int]) -> Predictions: ...


@runtime_checkable
class Judge(Protocol):
    """A tuner with a model may have this method. The final race then ranks by it, unless a run goes wrong."""

    def rank(self, search: Search, candidates: Sequence[int]) -> list[int]:
        """The candidates, best first, by all the tests so far."""


@dataclass(frozen=True)
class Progress:
    """What an estimator is told before a contest.

    vectors: how many the tuner has proposed so far. `improvements` has that number at each new incumbent.
    instances: how many there are to tune on.
    quantile: the utility; None for the mean.
    """

    vectors: int
    improvements: Sequence[int]
    instances: int = 0
    quantile: float | None = None


@dataclass(frozen=True)
class Race:
    """A contest under way. Every entrant's k-th test has the same instance and seed.

    counts: the tests that each entrant has.
    most: the tests that it may have. Use this and not your own setting, so that `Sharpening` can raise it.
    keep: how many of the entrants and rivals together must be told from the rest.
    table(): its `losses` have a row for each entrant, then for each rival, and NaN for a test not run.
    """

    counts: list[int]
    most: int
    keep: int
    table: Callable[[], Table]


@runtime_checkable
class Estimator(Protocol):
    """Decides how many tests each vector of a contest gets, as `Repeat`, `Racing` and `Sharpening` do."""

    def tests(self, progress: Progress) -> float:
        """The most tests that a vector gets in the next contest. It is rounded half up."""

    def allot(self, race: Race) -> Sequence[int]:
        """How many tests each entrant should have in all. The contest ends when none is to get more."""


def check_estimator(name: str, estimator: object) -> None:
    if isinstance(estimator, type) or not isinstance(estimator, Estimator):
        raise TuningError(f"{name} must be an estimator such as Repeat(5), not {estimator!r}.")


def check_contest(contest: Contest, tuner: Tuner, search: Search) -> None:
    """Name the mistakes that a new tuner can make."""
    name, size = type(tuner).__name__, len(search.space)
    if not isinstance(contest, Contest):
        raise TuningError(f"{name}.propose must return a Contest or None, not {contest!r}.")
    points = np.array(contest.points, dtype=float)
    if points.size and (points.shape[1:] != (size,) or not np.isfinite(points).all()):
        raise TuningError(f"{name}'s points must be rows of {size} finite numbers, not {contest.points!r}.")
    if not points.size and not len(contest.again):
        raise TuningError(f"{name} posed a contest without entrants. It needs one even if search.room is 0.")
    if unknown := [
        n
        for n in (*contest.again, *contest.rivals, *contest.favourites)
        if not 0 <= n < len(search.candidates)
    ]:
        raise TuningError(f"{name} named the unknown candidate {unknown[0]!r}.")
    count = len(search.settings.instances)
    if unknown := [index for index in contest.instances if index not in range(max(1, count))]:
        raise TuningError(f"{name} named instance {unknown[0]!r}, but there are {count} to tune on.")
    try:
        json.dumps(contest.state)
    except TypeError as error:
        raise TuningError(f"{name}'s state must be fit for JSON: {error}.") from None
