"""Reads irace's files into a `Space`, a program to run and the settings of a study."""

from tuning.irace.parameters import read_parameters
from tuning.irace.scenario import Scenario, read_scenario

__all__ = ["Scenario", "read_parameters", "read_scenario"]
