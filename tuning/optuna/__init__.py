"""Tunes an Optuna objective as it is. docs/guides/optuna.md shows how.

reader      what a study is after: its directions and constraints
space       the parameters that its trials have asked for
conditions  when they have asked for each
target      calls the objective with a trial that holds a test's values
"""

from tuning.optuna.reader import Scenario, read

__all__ = ["Scenario", "read"]
