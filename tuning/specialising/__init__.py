"""Whether one vector is enough for unlike instances and, if not, a rule that picks one for each."""

from tuning.specialising.rule import SelectionRule
from tuning.specialising.running import specialise
from tuning.specialising.specialisation import Specialisation

__all__ = ["SelectionRule", "Specialisation", "specialise"]
