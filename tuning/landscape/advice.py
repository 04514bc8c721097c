"""What a study's summary and report tell the user to do next. docs/next-steps.md has the methods."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from numpy.linalg import LinAlgError

from tuning._base.display import Block
from tuning._base.errors import TuningError
from tuning.landscape import bounds, changes, top
from tuning.landscape.landscape import Landscape
from tuning.landscape.outlook import Outlook
from tuning.landscape.surface import Surface
from tuning.results.commands import Commands
from tuning.results.result import ResultData
from tuning.results.verdict import Verdict


class Advice:
    """All answers come from the landscape's model, which is fitted when the first of them needs it."""

    def __init__(
        self, result: ResultData, get_landscape: Callable[..., Landscape], commands: Commands | None = None
    ) -> None:
        self._result, self._get_landscape, self._commands = result, get_landscape, commands or Commands()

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
        return changes.Ablation(self._result, self._surface()).changes(self._commands.test())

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

    def top(self, count: int) -> top.Top:
        return top.top(self._result, self._surface, count)

    @cached_property
    def blocks(self) -> list[Block]:
        """Only what there is to say. Without several changes and a clear gain, none needs explaining."""
        result, parts = self._result, list[Block]()
        with suppress(TuningError, LinAlgError):  # There is then no advice, as for several objectives.
            parts += bounds.blocks(result, self.bounds)
            has_gained = Verdict.of(result).against_defaults in ("better", "fails less often", "not compared")
            if has_gained and len(changes.changed(result)) > 1 and (found := self.changes()).found:
                parts += found.blocks()
            parts += self.outlook.blocks() if self.outlook else []
        return parts
