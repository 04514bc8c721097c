"""The parameters to tune, and the rules between them."""

from tuning.space.parameters import Choice, Integer, Parameter, Real
from tuning.space.rules import Rule
from tuning.space.space import Space

__all__ = ["Choice", "Integer", "Parameter", "Real", "Rule", "Space"]
