"""The paper's four claims, each put to a fixed test."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats

from experiments.studies.compare.paper import COLUMNS, FIGURE_2
from tuning.comparison import Comparison, Table
from tuning.comparison.significance import LEVEL, holm

Row = list[str]

_TUNINGS = 10  # the paper's peak is the best of so many
_NARROW = 0.1  # a parameter is found consistently if half of the winners lie within this share of its range
_NOTE = (
    "The effect is the chance that a repeat of the first variant beats one of the second. Holm p is "
    "corrected for the number of comparisons. A variant's peak is its best winner in ten repeats. Spans are "
    f"shares of the parameter's range, for {', '.join(FIGURE_2)} in that order."
)


def table(comparison: Comparison) -> Table:
    """A claim about variants that did not run is left out."""
    checks = (_tuning_pays, _revac_trails, _peak_rises, _only_mutation_is_consistent)
    rows: list[list[Any]] = [row for check in checks for row in check(comparison)]
    return Table("The paper's claims.", ["Claim", "Evidence", "Verdict"], rows, _NOTE)


def _verdict(p: float, agrees: bool) -> str:
    return "cannot be told" if p > LEVEL else "holds" if agrees else "does not hold"


def _tuning_pays(comparison: Comparison) -> Iterator[Row]:
    if comparison.baseline is None or (hand_set := comparison.baseline.utility) is None:
        return
    # Variants share their repeat seeds, so the sign test is made for each and the weakest counts.
    samples = [np.array(values) < hand_set for values in comparison.utilities.values() if values]
    p = max(stats.binomtest(int(wins.sum()), len(wins)).pvalue for wins in samples)
    evidence = f"{sum(map(sum, samples))} of {sum(map(len, samples))} winners do; p at most {p:.2g}"
    yield ["Tuning beats the hand-set vector", evidence, _verdict(p, all(w.mean() > 0.5 for w in samples))]


def _revac_trails(comparison: Comparison) -> Iterator[Row]:
    pairs = {frozenset(pair[:2]): pair for pair in comparison.pairs}
    for leader, revac in (
        ("CMA-ES", "REVAC"),
        ("SPO", "REVAC"),
        ("CMA-ES (R, S)", "REVAC (R, S)"),
        ("SPO", "REVAC (R, S)"),
    ):
        if pair := pairs.get(frozenset((leader, revac))):
            effect = pair.effect if pair.first == leader else 1 - pair.effect
            evidence = f"effect {effect:.2f}; Holm p {pair.adjusted:.2g}"
            yield [f"{leader} leads {revac}", evidence, _verdict(pair.adjusted, effect > 0.5)]


def peak(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean, over all ways to pick ten of the repeats, of the best that is picked."""
    count = values.shape[axis]
    picked = min(_TUNINGS, count)
    chances = [math.comb(count - 1 - place, picked - 1) / math.comb(count, picked) for place in range(count)]
    return np.sort(np.moveaxis(values, axis, -1)) @ np.array(chances)


def _peak_rises(comparison: Comparison) -> Iterator[Row]:
    def gain(plain: np.ndarray, both: np.ndarray, axis: int) -> np.ndarray:
        return peak(plain, axis) - peak(both, axis)

    samples = {
        tuner: [np.array(comparison.utilities.get(name, [])) for name in (tuner, f"{tuner} (R, S)")]
        for tuner in ("CMA-ES", "REVAC")
    }
    samples = {tuner: sample for tuner, sample in samples.items() if min(map(len, sample)) > 1}
    tests = [stats.permutation_test(sample, gain, rng=1) for sample in samples.values()]
    for tuner, test, p in zip(samples, tests, holm([test.pvalue for test in tests]), strict=True):
        plain, both = map(peak, samples[tuner])
        evidence = f"best of ten {plain:.4f} without, {both:.4f} with; Holm p {p:.2g}"
        yield [f"Racing with sharpening raises {tuner}'s peak", evidence, _verdict(p, test.statistic > 0)]


def _only_mutation_is_consistent(comparison: Comparison) -> Iterator[Row]:
    if not all(comparison.utilities.get(name) for name in FIGURE_2):
        return
    space = comparison.settings.space
    points = [[space.encode(trial.best) for trial in comparison.finished(name)] for name in FIGURE_2]
    for name, short in COLUMNS.items():
        column = list(space).index(name)
        spans = [stats.iqr([point[column] for point in winners]) for winners in points]
        expected = name.startswith("mutation")
        agreeing = sum((span <= _NARROW) == expected for span in spans)
        verdict = {0: "does not hold", len(spans): "holds"}.get(agreeing, f"holds for {agreeing} of the 3")
        evidence = f"the middle half of winners spans {', '.join(f'{span:.0%}' for span in spans)}"
        yield [f"{short} is {'' if expected else 'not '}found consistently", evidence, verdict]
