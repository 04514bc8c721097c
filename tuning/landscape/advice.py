"""What a study's summary and report tell the user to do next."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from numpy.linalg import LinAlgError

from tuning._base.errors import TuningError
from tuning._base.text import named, show
from tuning.landscape import bounds, changes, top
from tuning.landscape.landscape import Landscape
from tuning.landscape.outlook import Outlook
from tuning.landscape.surface import Surface
from tuning.landscape.top import Top
from tuning.results.findings import Action, Findings
from tuning.results.result import ResultData
from tuning.results.summary import quantity
from tuning.results.verdict import Verdict

_TOP = 5
_DOUBTFUL = 1 / 3  # the winner's chance of beating the runner-up, below which the summary warns
_SLIGHT_OF_GAIN, _SLIGHT_OF_UTILITY = 0.02, 0.05  # a runner-up's lead below both is not worth a warning
_MATTERS = 0.1  # the total share from which a parameter is named
_MOST_NAMED = 3
_TRUSTED_FIT = 0.5  # the cross-validated R² below which the fit is poor


class Advice:
    """All answers come from the landscape's model, which is fitted when the first of them needs it."""

    def __init__(self, result: ResultData, get_landscape: Callable[..., Landscape]) -> None:
        self._result, self._get_landscape = result, get_landscape
        self._tops: dict[int, Top] = {}

    def _surface(self, metric: str | None = None) -> Surface:
        return self._get_landscape(metric).surface

    @cached_property
    def bounds(self) -> list[bounds.Bound]:
        self._require_one_aim("at_bounds")
        return bounds.at_bounds(self._result, self._surface)

    def changes(self) -> changes.Changes:
        self._require_one_aim("changes")
        if self._result.settings.defaults is None:
            raise TuningError("There are no changes to judge: the study was given no defaults.")
        if not self._result.best:
            raise TuningError("There are no changes to judge yet: no test of this study has given a value.")
        return changes.Ablation(self._result, self._surface()).changes()

    def _require_one_aim(self, method: str) -> None:
        if self._result.settings.has_trade_offs:
            raise TuningError(
                f"{method}() needs a study with one objective and no requirements: what is better for one "
                "metric may be worse for another. result.landscape(metric) predicts each of them."
            )

    @cached_property
    def outlook(self) -> Outlook | None:
        result = self._result
        is_suitable = result.finished and result.best and not result.settings.has_trade_offs
        return Outlook(result, self._surface()) if is_suitable else None

    def top(self, count: int) -> Top:
        if count not in self._tops:
            self._tops[count] = top.top(self._result, self._surface, count)
        return self._tops[count]

    @cached_property
    def findings(self) -> Findings:
        """With several objectives there are none. Only a finished study without requirements gets advice."""
        result = self._result
        with suppress(TuningError, LinAlgError):  # There may be no model.
            if result.best and not result.settings.further_objectives:
                ranking = self.top(_TOP)
                found = Findings(
                    mattered=mattered(self._get_landscape()), top=ranking.blocks() if ranking[1:] else []
                )
                return found if self.outlook is None else self._with_advice(found, ranking, self.outlook)
        return Findings()

    def _with_advice(self, found: Findings, ranking: Top, outlook: Outlook) -> Findings:
        """Without several changes and a clear gain, none of them needs explaining."""
        result, details, is_simpler = self._result, bounds.blocks(self._result, self.bounds), False
        against_defaults = Verdict.of(result).against_defaults
        has_gained = against_defaults in ("better", "fails less often", "not compared")
        if has_gained and len(changes.changed(result)) > 1 and (needed := self.changes()).found:
            details, is_simpler = details + needed.blocks(), len(needed.needed) < len(needed.changed)
        runner_up = _runner_up(result, ranking, outlook)
        step: tuple[Action, str] = "", "Use these values. A longer search should gain little"
        if runner_up:
            step = "test", "Test the winner against its runners-up"
        elif narrow := [
            one.name for one in self.bounds if not bounds.may_be_natural(result.space[one.name], one)
        ]:
            step = "reuse", f"If you can, widen the range of {named(narrow, _MOST_NAMED)}, and tune again"
        elif not outlook.is_exhausted:
            step = "extend", "Try twice the budget"
        elif not has_gained and against_defaults != "nothing beat them":
            step = "test", "Test the winner against the defaults again, on more instances if you have any"
        elif is_simpler:
            step = "test", "Test a simpler vector, which changes fewer of the defaults"
        return replace(found, runner_up=runner_up, next_step=step, details=details + outlook.blocks())


def _runner_up(result: ResultData, ranking: Top, outlook: Outlook) -> str:
    if len(ranking) < 2 or (chance := ranking[0].beats_next) is None or chance > _DOUBTFUL:
        return ""
    own, other = ranking[0].utility, ranking[1].utility
    if abs(own - other) <= min(_SLIGHT_OF_GAIN * outlook.whole_gain, _SLIGHT_OF_UTILITY * abs(own)):
        return ""
    return (
        f"A runner-up is probably better than the winner: the model gives it a {quantity(result.settings)} "
        "of "
        f"{show(ranking[1].utility)}, against {show(ranking[0].utility)}."
    )


def mattered(landscape: Landscape) -> tuple[str, str]:
    """In a few words, then in sentences. It names only parameters whose share is known to be above 0."""
    if not landscape.found:
        return "Nothing was found", "In these tests, no parameter had an effect larger than the noise."
    shares = landscape.importance()
    large = [name for name, share in shares.items() if share.total >= _MATTERS]
    sure, unsure = (
        [name for name in large if shares[name].is_clear == is_clear] for is_clear in (True, False)
    )
    if sure:
        # The shares' intervals hold only if the model is right, which a poor fit leaves open.
        hedge = "Probably " if landscape.quality.explained < _TRUSTED_FIT else ""
        return hedge + named(
            sure, _MOST_NAMED
        ), f"Perhaps also {named(unsure, _MOST_NAMED)}." if unsure else ""
    if not unsure and any(share.is_clear for share in shares.values()):
        return "Many parameters, each a little", ""
    return (
        "Not clear yet",
        "The parameters make a difference, but the tests are too few to say which matter most.",
    )
