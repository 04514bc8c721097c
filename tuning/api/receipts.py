"""Marks on the tests that a study hands out, by which `tell` knows them from another study's."""

import dataclasses
from typing import Any

from tuning._base import labels
from tuning._base.records import Test
from tuning.core.history import History
from tuning.core.settings import MAY_CHANGE
from tuning.space import stored


class Receipts:
    def __init__(self, history: History) -> None:
        self._history = history
        fixed = {key: value for key, value in history.settings.dump().items() if key not in MAY_CHANGE}
        self._digest = labels.digest(repr(fixed).encode())

    def attach(self, test: Test) -> Test:
        """A copy, since its receiver may change the params."""
        return dataclasses.replace(test, params=dict(test.params), receipt=self._of(test))

    def is_ours(self, test: Any) -> bool:
        if not isinstance(test, Test) or not 0 <= test.number < len(self._history.tests):
            return False
        ours = self._history.tests[test.number]
        if test.receipt:
            return test.receipt == self._of(ours)
        return len({repr(labels.dump([t.seed, t.params, t.instance])) for t in (test, ours)}) == 1

    def _of(self, test: Test) -> str:
        vector = stored.dump_params(self._history.settings.space, test.params)
        return labels.digest(repr((self._digest, test.number, test.seed, vector)).encode())
