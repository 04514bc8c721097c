"""Sobol indices: each parameter's shares of the variance, by pick-freeze estimates on the model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tuning._base.display import Block, Displayed, Table
from tuning._base.errors import TuningError
from tuning._base.text import show
from tuning.landscape.surface import Surface
from tuning.space import cube

_EXTRAS = {"failures": "Failures", "value": "Value", "relevance": "REVAC's relevance"}  # columns of the table
_MANY = 32  # parameters, beyond which those that hardly matter are left out of tables and figures
_ROUGH, _TRIFLE = 32, 0.002  # A share that so many points put below this is not estimated more finely.


@dataclass(frozen=True)
class Share:
    main: float  # of the variance, that the parameter explains alone
    total: float  # alone or together with others
    main_low: float  # 95% intervals, from what the model does not know
    main_high: float
    total_low: float
    total_high: float
    relevance: float | None = None  # REVAC's own measure, where REVAC ran
    # Where failures depend on the parameters: its total shares of the variance of the failure rate, and of
    # the value of the tests that do not fail.
    failures: float | None = None
    value: float | None = None

    @classmethod
    def at_most(cls, high: float) -> Self:
        """Of a parameter that shows no effect."""
        return cls(0.0, 0.0, 0.0, high, 0.0, high)

    @property
    def is_clear(self) -> bool:
        """Whether the total's interval excludes 0, as it is printed."""
        return round(self.total_low, 2) > 0


@dataclass(frozen=True, repr=False)
class Importance(Displayed, Mapping[str, Share]):
    """Shares by parameter name, the largest total first. All are 0 unless something was `found`."""

    shares: dict[str, Share]
    found: bool
    scale: str  # on which the variance is taken
    where: str
    left_out: list[str]  # the parameters of a large space whose shares are too small to show

    @property
    def modelled(self) -> list[str]:
        """The other parameters, the largest total first."""
        return [name for name in self.shares if name not in self.left_out]

    def __getitem__(self, name: str) -> Share:
        if name not in self.shares:
            raise UnknownName(f"There is no parameter {name!r}. The space has: {', '.join(self.shares)}.")
        return self.shares[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)

    def blocks(self) -> list[Block]:
        if not self.found:
            return [f"Nothing was found: {self.where}, the tests show no effect of any parameter."]
        first = self[self.modelled[0]]
        extras = {field: title for field, title in _EXTRAS.items() if getattr(first, field) is not None}
        rows = [["Parameter", "Alone (95% interval)", "Total (95% interval)", *extras.values()]]
        for name in self.modelled:
            share = self[name]
            main = f"{share.main:.0%} ({share.main_low:.0%} to {share.main_high:.0%})"
            total = f"{share.total:.0%} ({share.total_low:.0%} to {share.total_high:.0%})"
            rows.append([show(name), main, total, *(f"{getattr(share, field):.0%}" for field in extras)])
        words = (
            f'Each parameter\'s share of the variance of {self.scale}, {self.where}. "Alone" is its own '
            'effect. "Total" adds its interactions with others, so the totals can sum to more than 100%.'
        )
        if "failures" in extras:
            words += (
                ' Those shares count a failure at its price. "Failures" is the total share for the failure '
                'rate alone, and "Value" that for the value of the tests that do not fail.'
            )
        return [words, Table.of(*rows), *left_out_note(len(self.left_out))]


def left_out_note(count: int) -> list[Block]:
    if not count:
        return []
    others = "The other parameter" if count == 1 else f"The other {count} parameters"
    return [f"{others} showed no effect in these tests, or next to none."]


class UnknownName(TuningError, KeyError):
    """A KeyError too, as a mapping's `in` and `get` expect."""

    __str__ = Exception.__str__


class SobolIndices:
    """Shares of the variance over the whole space or, with `members`, over values drawn from their columns.

    `_a` and `_b` are two independent samples of points. Outputs have a column for the posterior mean, one for
    each sample from the posterior, and two last ones for the failure rate and the value without failures.
    """

    def __init__(self, surface: Surface, on_values: bool, members: np.ndarray | None = None) -> None:
        self._surface, self._on_values = surface, on_values
        space = surface.space
        rng, size = np.random.default_rng(0), len(space)
        count = 2_048 if size <= 4 else 1_024 if size <= 16 else 512
        halves = np.hsplit(cube.sobol(count if members is None else count // 2, 2 * size), 2)
        if members is not None:
            ordered = np.sort(members, axis=0)
            halves = [np.take_along_axis(ordered, (half * len(members)).astype(int), 0) for half in halves]
            self._a, self._b = (
                np.where(space.allows_each(half)[:, None], half, rng.choice(members, len(half)))
                for half in halves
            )
        else:
            self._a, self._b = (cube.made_allowed(space, half, rng) for half in halves)
        self._at_a, self._at_b = self._evaluate(self._a), self._evaluate(self._b)
        self._joint: dict[tuple[str, ...], tuple[float, float, float]] = {}
        both = np.vstack([self._at_a, self._at_b])
        self._centre = both.mean(0).clip(both.min(0), both.max(0))  # A constant's mean can round off it.
        self._unit = np.ptp(both, axis=0) + 1e-300  # keeps squares finite
        self._variance = np.maximum(((both - self._centre) / self._unit).var(0), 1e-300)

        self._singles = self._mixed([(name,) for name in space], count if size <= _MANY else _ROUGH)
        self.left_out: list[str] = []
        if size > _MANY:
            totals = {name: self._total(mixed) for (name,), mixed in self._singles.items()}
            largest = max(totals, key=lambda name: totals[name][0])
            self.left_out = [
                n for n, total in totals.items() if total[[0, -2, -1]].max() < _TRIFLE and n != largest
            ]
            self._singles |= self._mixed([(name,) for name in space if name not in self.left_out], count)

    @property
    def exceeds_uncertainty(self) -> bool:
        """Whether the posterior mean varies by more than the posterior's samples depart from it."""
        outputs = self._at_a[:, :-2] / (np.abs(self._at_a[:, :-2]).max() or 1.0)  # keeps squares finite
        return bool(outputs[:, 0].var() > (outputs[:, 1:] - outputs[:, :1]).var(0).mean())

    def shares(self) -> dict[str, Share]:
        """By Saltelli's and Jansen's estimators."""
        shares, centred = {}, (self._at_b - self._centre) / self._unit
        for (name,), mixed in self._singles.items():
            total, change = self._total(mixed), (mixed - self._at_a[: len(mixed)]) / self._unit
            main = ((centred[: len(mixed)] * change).mean(0) / self._variance).clip(0, total)
            apart = total[-2:].tolist() if np.ptp(self._at_a[:, -2]) else [None, None]
            shares[name] = Share(
                float(main[0]), float(total[0]), *_interval(main), *_interval(total), None, *apart
            )
        return shares

    def _total(self, mixed: np.ndarray) -> np.ndarray:
        change = (mixed - self._at_a[: len(mixed)]) / self._unit
        return ((change**2).mean(0) / 2 / self._variance).clip(0, 1)

    def joint(self, pairs: list[tuple[str, str]]) -> list[tuple[float, float, float]]:
        """The share of all terms that hold both parameters (Liu and Owen's estimator), and its interval."""
        for pair, mixed in self._mixed(
            [pair for pair in pairs if pair not in self._joint], len(self._a)
        ).items():
            count = min(len(self._singles[name,]) for name in pair)
            alone = sum(self._singles[name,][:count] for name in pair)
            second_difference = (mixed[:count] - alone + self._at_a[:count]) / self._unit
            share = ((second_difference**2).mean(0) / 4 / self._variance).clip(0, 1)
            self._joint[pair] = float(share[0]), *_interval(share)
        return [self._joint[pair] for pair in pairs]

    def _mixed(self, groups: Sequence[tuple[str, ...]], count: int) -> dict[tuple[str, ...], np.ndarray]:
        """The outputs at the first `count` of `_a` with each group taken from `_b`, where that is allowed."""
        space, a, b, outputs = self._surface.space, self._a[:count], self._b[:count], {}
        for group in groups:
            points = np.where([name in group for name in space], b, a)
            outputs[group] = self._evaluate(np.where(space.allows_each(points)[:, None], points, a))
        return outputs

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        samples = self._surface.samples(points, clipped=True)
        outputs = samples.losses if self._on_values else samples.latent
        return np.column_stack([outputs, samples.failure_rates, samples.usual])


def _interval(shares: np.ndarray) -> tuple[float, float]:
    """Three standard deviations around the posterior mean's share and around the samples' mean share.

    Two are too few, since the samples ignore the uncertainty in the hyperparameters.
    """
    margin, centres = 3 * shares[1:-2].std(), (shares[0], shares[1:-2].mean())
    return float(max(0, min(centres) - margin)), float(min(1, max(centres) + margin))
