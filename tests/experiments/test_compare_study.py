import csv
import dataclasses
import itertools
import runpy
import sys

import numpy as np
import pytest

import baseline_ea
import problems
from experiments import speed
from experiments.paper_vectors import BEST_FOUND, HAND_SET
from experiments.studies.compare import claims, main, paper
from experiments.studies.compare.design import VARIANTS, Problem
from experiments.tasks import EA_SPACE
from tests.pages import ROOT
from tuning import RandomSearch, TuningError, compare
from tuning.comparison import Comparison
from tuning.comparison.scoring import Trial
from tuning.core.budget import Budget


def rows(file):
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def figures(monkeypatch):
    """The figures that are saved. Rendering is slow, and the comparison's own tests do it."""
    saved = {}
    monkeypatch.setattr(
        "tuning.report.plots.style.save", lambda figure, stem: saved.update({stem.name: figure})
    )
    return saved


def test_the_quick_form(tmp_path, capsys, figures):
    main(quick=True, repeats=2, workers=1, output=tmp_path)
    table = rows(tmp_path / "2-repeats" / "table-vii.csv")
    assert [row["Variant"] for row in table] == [*VARIANTS, "Hand-set"]
    *tuned, hand_set = (float(row["Median"]) for row in table)
    assert max(tuned) < hand_set
    best = rows(tmp_path / "2-repeats" / "table-viii.csv")
    assert len(best) == 11 and all(row["Scored again"] != row["Utility"] for row in best[:10])
    assert [axes.get_title() for axes in figures["figure-2"].axes] == list(EA_SPACE)
    assert "Table VIII" in capsys.readouterr().out
    with pytest.raises(TuningError, match="problem was 'rastrigin' and is now 'sphere'"):
        main(quick=True, problem=Problem.SPHERE, workers=1, output=tmp_path)


def test_the_speed_study_beside_its_bare_runs(tmp_path, capsys, figures):
    main(quick=True, variant=["cmaes-rs"], repeats=2, speed=2.0, workers=1, output=tmp_path, timed=True)
    tuned, hand_set = rows(tmp_path / "2-repeats" / "table-vii.csv")
    assert tuned["Variant"] == "CMA-ES (R, S)"
    assert 10 < float(tuned["Median"]) < float(hand_set["Median"])
    assert "Bare EA runs" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": ["spo", "SPO"]}, "duplicate name 'SPO'"),
        ({"variant": ["spoo"]}, "no variant 'spoo'"),
        ({"repeats": 1}, "repeats must be at least 2"),
        ({"speed": -1.0}, "above the optimum"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(TuningError, match=message):
        main(output=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_speed_is_the_evaluations_to_the_goal_and_any_miss_is_worse():
    problem = problems.rastrigin(5)
    target = speed.evaluations_to_goal(problem, 2.0, 5_000).target
    good = BEST_FOUND[0].params
    curve = baseline_ea.evolve(problem, **good, evaluations=5_000, seed=1, curve=True).curve
    assert target(good, 1) == curve[curve[:, 1] <= 2.0][0, 0]
    stuck = HAND_SET | {"population_size": 2, "mutation_probability": 0}
    assert 10_000 == speed.penalty(0, 5_000) < speed.penalty(1, 5_000) < target(stuck, 1)


def test_the_peak_is_the_mean_best_of_every_ten():
    values = np.random.default_rng(1).random(13)
    assert claims.peak(values) == pytest.approx(
        np.mean([min(ten) for ten in itertools.combinations(values, 10)])
    )
    assert claims.peak(values[:4]) == values[:4].min()


def made_up(levels):
    """A comparison whose variants' utilities lie just above `levels`, and agree on mutation alone."""
    rng = np.random.default_rng(1)
    settings = compare(
        lambda p, s: 0, EA_SPACE, {"any": RandomSearch()}, budget=20, repeats=2, scoring=1
    ).settings
    fixed = {"mutation_probability": 0.05, "mutation_size": 0.6}
    trials = [
        Trial(
            name, n, n, best=EA_SPACE.decode(rng.random(6)) | fixed, utility=level + rng.random(), believed=0
        )
        for name, level in levels.items()
        for n in range(1, 21)
    ]
    return Comparison(
        list(levels),
        trials,
        Trial("Defaults", 0, 0, utility=44),
        settings,
        Budget(1_000),
        False,
        50,
        10,
        None,
    )


def test_claims_can_hold_fail_or_stay_open():
    comparison = made_up({"CMA-ES": 2, "CMA-ES (R, S)": 0, "SPO": 4, "REVAC": 4, "REVAC (R, S)": 6})
    verdicts = [row[2] for row in claims.table(comparison).rows]
    assert verdicts == ["holds", "holds", "cannot be told", *["holds"] * 3, "does not hold", *["holds"] * 6]
    beaten = dataclasses.replace(comparison, baseline=Trial("Defaults", 0, 0, utility=-1))
    assert claims.table(beaten).rows[0][2] == "does not hold"


def test_the_papers_share_of_range_follows_from_its_vectors():
    shares = paper.table_viii(made_up({"SPO": 0}), beside=True).rows[-1][4:10]
    printed = [54.63, 2.70, 7.29, 39.02, 57.04, 82.28]
    assert [float(share.rstrip("%")) for share in shares] == pytest.approx(printed, abs=0.1)


def test_the_example(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["compare_tuners.py", "2"])
    runpy.run_path(str(ROOT / "examples" / "compare_tuners.py"), run_name="__main__")
    assert "10 of the 10 winners scored better than the defaults" in capsys.readouterr().out
