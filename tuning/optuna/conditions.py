"""Infers a parameter's condition from the trials that have asked for it, and the complete ones that have not.

A *term* admits the values that another parameter has had in the former. A condition is one term, or two, that
rule out all the latter. It is accepted only if no other fits, and the trials show where each term ends.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.text import listed
from tuning.space import Choice, Integer, Parameter, Real, Rule


class _Term(NamedTuple):
    parent: str
    admitted: np.ndarray  # of the parent's values: those seen with the child, in order
    misses: int  # a bit for each trial without the child, set if the term does not rule that trial out


class _Doubt(Exception):
    """What the trials would have to show."""


class Conditions:
    def __init__(self, trials: list[Any], parameters: Mapping[str, Parameter]) -> None:
        self._trials, self._parameters = trials, dict(parameters)
        # A trial that was pruned or has failed may have stopped before it asked for a parameter.
        self._is_complete = np.array([trial.state.name == "COMPLETE" for trial in trials])
        self._values = {  # a choice as its place in the list, and NaN where it was not asked for
            name: np.array([_number(one, t.params[name]) if name in t.params else np.nan for t in trials])
            for name, one in parameters.items()
        }

    def of(self, child: str) -> Rule | None:
        present = ~np.isnan(self._values[child])
        absent = ~present & self._is_complete
        if not absent.any():
            return None
        terms, doubts = list(self._terms(child, present, absent)), []
        for size in (1, 2):
            rules = {}
            for group in itertools.combinations(terms, size):
                if not group[0].misses & group[-1].misses:
                    try:
                        rules[" with ".join(repr(term.parent) for term in group)] = self._rule(group, absent)
                    except _Doubt as doubt:
                        doubts.append(str(doubt))
            if len(rules) == 1:
                return rules.popitem()[1]
            if rules:
                doubts = [f"It could depend on {' or on '.join(list(rules)[:3])}: run more trials"]
            if doubts:
                break
        first, without = (self._trials[mask.argmax()].number for mask in (present, absent))
        reason = (
            "No one or two other parameters explain that. If the objective has changed, run a few trials in "
            "a new study"
        )
        raise TuningError(
            f"its condition cannot be inferred. Trial {first} has it, but trial {without} does not. "
            f"{doubts[0] if doubts else reason}. Or declare it, with its `when`, in "
            f"parameters={{{child!r}: ...}}."
        )

    def _terms(self, child: str, present: np.ndarray, absent: np.ndarray) -> Iterator[_Term]:
        """A parent is asked for before its child. Discrete ones come first, as the likelier parents."""
        order = list(self._trials[present.argmax()].params)
        for name in sorted(order[: order.index(child)], key=lambda name: _step(self._parameters[name]) == 0):
            values = self._values[name]
            if np.isnan(values[present]).any():
                continue
            admitted = np.unique(values[present])
            misses = self._admits(name, admitted)[absent]
            # If it rules trials out only by its absence, its own parent explains them as well.
            if not (misses | np.isnan(values[absent])).all():
                yield _Term(name, admitted, int.from_bytes(np.packbits(misses).tobytes()))

    def _admits(self, parent: str, admitted: np.ndarray) -> np.ndarray:
        """For each trial. Of a number, all values between two admitted ones are admitted too."""
        values = self._values[parent]
        if isinstance(self._parameters[parent], Choice):
            return np.isin(values, admitted)
        return (admitted[0] <= values) & (values <= admitted[-1])

    def _rule(self, terms: tuple[_Term, ...], absent: np.ndarray) -> Rule:
        rules = []
        for term in terms:
            others = [self._admits(other.parent, other.admitted) for other in terms if other is not term]
            refused = self._values[term.parent][np.all([absent, *others], axis=0)]  # by this term alone
            rules += self._comparisons(term, refused)
        return rules[0] if len(rules) == 1 else Rule("and", *rules)

    def _comparisons(self, term: _Term, refused: np.ndarray) -> list[Rule]:
        name, parameter = term.parent, self._parameters[term.parent]
        if isinstance(parameter, Choice):
            seen = {*term.admitted, *refused}
            if unseen := [repr(value) for place, value in enumerate(parameter.values) if place not in seen]:
                raise _Doubt(
                    f"It seems to depend on {name!r}, but no complete trial shows what happens for "
                    f"{listed(unseen, 5)}: run more trials, as with study.enqueue_trial"
                )
            return [Rule.of({name: [parameter.values[int(place)] for place in term.admitted]})]
        rules = []
        for sign, end, beyond in (
            (">=", term.admitted[0], refused[refused < term.admitted[0]]),
            ("<=", term.admitted[-1], refused[refused > term.admitted[-1]]),
        ):
            if not len(beyond):
                continue
            nearest = beyond[np.abs(beyond - end).argmin()]
            if abs(nearest - end) > 1.5 * _step(parameter):
                raise _Doubt(
                    f"It seems to depend on a limit for {name!r} somewhere between {min(nearest, end):g} and "
                    f"{max(nearest, end):g}: run trials with the values between, if they are few"
                )
            rules.append(Rule(sign, Rule("param", name), parameter.scale.nearest(float(end))))
        if not rules:
            raise _Doubt(f"It seems to depend on whether {name!r} is in use: run more trials")
        return rules


def _number(parameter: Parameter, value: Any) -> float:
    if not isinstance(parameter, Choice):
        return value
    place = parameter.index(value)
    return -1 if place is None else place  # A declared parameter may lack a value that a trial has had.


def _step(parameter: Parameter) -> float:
    """The distance between neighbouring values: 0 if there is none."""
    if isinstance(parameter, Real | Integer) and parameter.step is not None:
        return parameter.step
    return 0 if isinstance(parameter, Real) else 1
