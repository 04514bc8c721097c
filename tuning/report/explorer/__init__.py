"""The part of a report in which the reader moves the parameters, and sees what the model predicts."""

from collections.abc import Callable

from tuning.core.result import ResultData
from tuning.landscape import Landscape
from tuning.landscape.advice import Advice


def explorer(result: ResultData, get_landscape: Callable[..., Landscape], advice: Advice) -> None:
    """What the page needs for its explorer. It has none yet."""
