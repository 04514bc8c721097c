"""The part of a report in which the reader moves the parameters, and sees what the model predicts.

Python writes the space, the model and the command as JSON. The modules in `scripts` predict from that in the
browser, and the tests check them against `Landscape.predict`.
"""

from tuning.report.explorer.content import Explorer, explorer

__all__ = ["Explorer", "explorer"]
