"""Writes uniformly random 5-SAT formulas into instances/train and instances/test."""

import random
from pathlib import Path

VARIABLES = 48
CLAUSES = 24 * VARIABLES  # Above about 21 clauses for each variable, few formulas can be satisfied.
COUNTS = {"train": 60, "test": 60}


def formula(rng: random.Random) -> str:
    lines = [f"p cnf {VARIABLES} {CLAUSES}"]
    for _ in range(CLAUSES):
        literals = [variable * rng.choice((1, -1)) for variable in rng.sample(range(1, VARIABLES + 1), 5)]
        lines.append(" ".join(map(str, [*literals, 0])))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name, count in COUNTS.items():
        folder = Path(__file__).parent / "instances" / name
        folder.mkdir(parents=True, exist_ok=True)
        rng = random.Random(name)
        for number in range(1, count + 1):
            (folder / f"{number:02d}.cnf").write_text(formula(rng))
