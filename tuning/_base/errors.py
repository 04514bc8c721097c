"""What Evotune raises."""

from typing import Any


class TuningError(Exception):
    """Evotune refuses something, or cannot finish it. `result` holds a stopped study's finished tests."""

    result: Any = None


class Outage(TuningError):
    """Tests that used to work fail, so the study has halted."""


class CallError(TuningError, TypeError):
    """A call with a misspelt or missing argument."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study. `result` holds its finished tests."""

    result: Any = None
