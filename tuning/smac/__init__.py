"""Reads a scenario of SMAC, ParamILS or AClib into a `Space`, a program to run and the settings of a study.

keys       the scenario file, and the spellings of its keys
limits     the objective, the cutoff and the budgets
instances  the four layouts of instance files
wrapper    the two forms of the call
answers    what a result line means for a test
scenario   all of it together
"""

from tuning.smac.instances import name_of
from tuning.smac.scenario import Scenario, read_scenario

__all__ = ["Scenario", "name_of", "read_scenario"]
