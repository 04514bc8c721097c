"""Gene-pool optimal mixing (Thierens and Bosman, 2011)."""

import numpy as np

from baseline_ea._random import Random
from baseline_ea.binary.ledger import Ledger, evaluate, finished
from baseline_ea.binary.sampling import draw, shuffle
from problems._jit import step
from problems._packed import Integers, Reals, Words, copy

# Where nearly all donors agree, asking each of them would make a step's time grow with their number.
_MAX_DONORS_ASKED = 64


def mix(ledger: Ledger, random: Random, strings: Words, fitness: Reals, donors: Words, masks: Words) -> None:
    """Improve each string in place.

    For each mask, in random order, copy those bits from a random donor that differs on them, and keep the
    change unless it is worse.
    """
    orders = np.arange(len(masks)), np.arange(len(donors))
    _mix(ledger, random, strings, fitness, donors, masks, orders, np.empty_like(strings[0]))


@step
def _mix(
    ledger: Ledger,
    random: Random,
    strings: Words,
    fitness: Reals,
    donors: Words,
    masks: Words,
    orders: tuple[Integers, Integers],
    trial: Words,
) -> None:
    mask_order, donor_order = orders
    for member in range(len(strings)):
        shuffle(random, mask_order)
        for mask in mask_order:
            if finished(ledger):
                return
            if _borrow(random, strings[member], donors, donor_order, masks[mask], trial):
                score = evaluate(ledger, trial)
                if score >= fitness[member]:
                    copy(trial, strings[member])
                    fitness[member] = score


@step
def _borrow(random: Random, string: Words, donors: Words, order: Integers, mask: Words, trial: Words) -> bool:
    """Write into `trial` the string with a donor's bits under the mask. Return whether any donor differed."""
    for asked in range(min(len(donors), _MAX_DONORS_ASKED)):
        donor, changes = draw(random, order, asked), np.uint64(0)
        for index in range(len(string)):
            change = (string[index] ^ donors[donor, index]) & mask[index]
            trial[index] = string[index] ^ change
            changes |= change
        if changes:
            return True
    return False
