"""The contrast's tables and figure."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.studies._solves import expected, in_words, show
from experiments.studies.contrast.measuring import (
    BY_HAND,
    PARAMETERLESS,
    STANDARD,
    TUNED,
    Contrast,
    Solves,
)
from tuning import break_even
from tuning.api.break_even import expected_cost
from tuning.report.plots.style import COLOURS, new_figure

_UNTUNED = [STANDARD, *PARAMETERLESS]


def _cost(solves: Solves | None) -> str:
    return "-" if solves is None else in_words(solves.evaluations, solves.solved)


def ratio_in_words(ours: Solves, theirs: Solves | None) -> str:
    """The ratio of expected costs, with a 95% interval that is normal on the log scale."""
    if theirs is None or not (ours.solved.any() and theirs.solved.any()):
        return "-"
    (a, a_error), (b, b_error) = (expected(side.evaluations, side.solved) for side in (ours, theirs))
    factor = math.exp(1.96 * math.hypot(a_error / a, b_error / b))
    return f"{a / b:.2g} ({a / b / factor:.2g} to {a / b * factor:.2g})"


def costs(contrasts: list[Contrast], file: Path) -> None:
    rows = [
        [
            one.problem,
            _cost(one.rivals[STANDARD]),
            _cost(one.typical.solves),
            *(_cost(one.rivals.get(label)) for label in [BY_HAND, *PARAMETERLESS]),
        ]
        for one in contrasts
    ]
    header = ["Problem", STANDARD, TUNED, BY_HAND, *PARAMETERLESS]
    show(
        "Expected evaluations to the target ± standard error (in brackets, the runs solved, if not all)",
        header,
        rows,
        file,
    )


def break_evens(contrasts: list[Contrast], file: Path) -> None:
    def against(contrast: Contrast, label: str) -> str:
        _, cost, tuned = contrast.typical
        rival = contrast.rivals[label]
        return str(
            break_even(
                cost,
                tuned=tuned.evaluations,
                tuned_solved=tuned.solved,
                alternative=rival.evaluations,
                alternative_solved=rival.solved,
            )
        )

    show(
        "How often a problem must be solved until tuning has saved what it cost (95% interval)",
        ["Problem", "Tuning's evaluations", *(f"Against {label}" for label in _UNTUNED)],
        (
            [one.problem, f"{one.typical.cost:,}", *(against(one, label) for label in _UNTUNED)]
            for one in contrasts
        ),
        file,
    )


def winners(contrasts: list[Contrast], file: Path) -> None:
    rows = [
        [
            one.problem,
            ", ".join(f"{name}={value:g}" for name, value in tuning.params.items() if name != "mutation"),
            f"{tuning.cost:,}",
            _cost(tuning.solves),
            ratio_in_words(tuning.solves, one.rivals.get(BY_HAND)),
        ]
        for one in contrasts
        for tuning in one.tunings
    ]
    header = [
        "Problem",
        "Winner",
        "Tuning's evaluations",
        "Evaluations per solve",
        "Ratio to the hand-tuned GA (95% interval)",
    ]
    show("Every tuning and its winner", header, rows, file)


def figure(contrasts: list[Contrast]) -> Figure:
    """All evaluations, tuning included, against solves. Tuning pays from where its line is the lower."""
    drawing, counts = new_figure(height=4.6), np.geomspace(1, 1e6)
    for axes, contrast in zip(drawing.subplots(2, 3, sharex=True).flat, contrasts, strict=True):
        lines = {TUNED: contrast.typical[1:], **{label: (0, contrast.rivals[label]) for label in _UNTUNED}}
        for (label, (start, solves)), colour, dashes in zip(
            lines.items(), COLOURS, ("-", ":", "--", "-."), strict=False
        ):
            each = expected_cost(solves.evaluations, solves.solved)
            axes.loglog(counts, start + counts * each, dashes, color=colour, label=label)
        axes.set(title=contrast.problem, xlim=(counts[0], counts[-1]))
    drawing.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    drawing.supxlabel("Solves")
    drawing.supylabel("Evaluations in all, tuning included")
    return drawing
