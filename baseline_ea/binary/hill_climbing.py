"""Hill climbing by single bit flips."""

from baseline_ea._random import Random
from baseline_ea.binary.ledger import Ledger, evaluate
from baseline_ea.binary.sampling import draw
from problems._jit import step
from problems._packed import Integers, Reals, Words, flip


@step
def climb(ledger: Ledger, random: Random, string: Words, fitness: float, order: Integers) -> float:
    """Next ascent: improve `string` until no single flip does, and return its fitness.

    Flips are tried in a random order, which starts afresh after each gain. `order` is any permutation of the
    positions.
    """
    failures = 0
    while failures < len(order):
        position = draw(random, order, failures)
        flip(string, position)
        trial = evaluate(ledger, string)
        if trial > fitness:
            fitness, failures = trial, 0
        else:
            flip(string, position)
            failures += 1
    return fitness


@step
def sweep(ledger: Ledger, random: Random, strings: Words, fitness: Reals, order: Integers) -> None:
    """Try each flip of each string once, in random order, and keep the gains."""
    for member in range(len(strings)):
        for tried in range(len(order)):
            position = draw(random, order, tried)
            flip(strings[member], position)
            trial = evaluate(ledger, strings[member])
            if trial > fitness[member]:
                fitness[member] = trial
            else:
                flip(strings[member], position)
