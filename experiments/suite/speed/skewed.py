"""The solver and cutoff of `sat`, on 21 easy formulas and 3 hard ones, which decide the PAR10.

Nearly every vector solves the easy ones, mostly in under a hundredth of the cutoff. On the hard ones, even
good vectors take about a quarter of the cutoff and sometimes reach it, and random vectors mostly do.
"""

import dataclasses

from experiments.suite.speed import satisfiability

_EASY, _HARD = range(40, 145, 5), (900, 1_000, 1_200)  # numbers of variables

TASK = dataclasses.replace(satisfiability.TASK, name="skewed_sat", instances=(*_EASY, *_HARD), runs=2_400)
