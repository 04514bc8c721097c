"""Compares tuners at equal budget, on one task or across several."""

from tuning._base.display import Table
from tuning.comparison.comparison import Comparison
from tuning.comparison.ranks import TaskRanks, rank_tasks
from tuning.comparison.running import compare

__all__ = ["Comparison", "Table", "TaskRanks", "compare", "rank_tasks"]
