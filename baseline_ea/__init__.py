from baseline_ea.binary.ecga import ECGA
from baseline_ea.binary.gomea import GOMEA
from baseline_ea.binary.ils import ILS
from baseline_ea.binary.run import Interrupted, Run
from baseline_ea.binary.search import Method, Search
from baseline_ea.binary.simple_ga import SimpleGA
from baseline_ea.binary.solve import ils_ecga, solve
from baseline_ea.real.run import Evolution, evolve

__all__ = [
    "ECGA",
    "GOMEA",
    "ILS",
    "Evolution",
    "Interrupted",
    "Method",
    "Run",
    "Search",
    "SimpleGA",
    "evolve",
    "ils_ecga",
    "solve",
]
