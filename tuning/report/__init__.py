"""Reports: single HTML files that work offline, with no script and no outside request."""

from tuning.report.comparison import write_comparison_report
from tuning.report.study import write_report

__all__ = ["write_comparison_report", "write_report"]
