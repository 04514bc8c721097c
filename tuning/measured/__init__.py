"""Landscapes measured with real tests. Each is a small tuner, so it has workers, progress and a journal."""

from tuning.measured.ablating import Ablation, ablation
from tuning.measured.scanning import Scan, scan
from tuning.measured.surveying import survey

__all__ = ["Ablation", "Scan", "ablation", "scan", "survey"]
