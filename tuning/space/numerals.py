"""Numbers as text of at most 15 significant digits, which hides the noise in a float's last bits."""

import math
from decimal import Decimal


def plain(number: float) -> str:
    """A finite number without an exponent: 0.0001, 100000."""
    if isinstance(number, int) or abs(number) >= 1e15:
        return str(int(number))
    return format(Decimal(f"{number + 0.0:.15g}"), "f")  # adding zero drops the sign of -0.0


def shortest(number: float) -> str:
    """A float with an exponent where that is shorter: 1e-04, 0.001, 1e+05. Ints never get one."""
    if isinstance(number, int):
        return str(number).upper()  # TRUE and FALSE too
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    mantissa, exponent = f"{number:.14e}".split("e")
    return min(plain(number), f"{mantissa.rstrip('0').rstrip('.')}e{exponent}", key=len)
