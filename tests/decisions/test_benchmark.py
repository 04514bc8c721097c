import functools
import random
import runpy
import shutil
import subprocess

import numpy as np
import pandas
import pytest
from scipy import stats

from experiments.bench import algorithms as bench
from experiments.bench import decisions
from tests import pages
from tuning import Algorithm, RandomSearch, Real, Repeat, Space, TuningError, benchmark, load

SPACE = Space(x=Real(0, 1))
OPTIONS = {"budget": 16, "tunings": 4, "runs": 4, "seed": 1, "tuner": RandomSearch(), "estimator": Repeat(2)}
OPTIONS |= {"instances": [1, 2], "test_instances": range(3, 13)}
calls = []


def run(level, params, seed, size):
    calls.append(level)
    noise = random.Random(f"{level}{params}{seed}").lognormvariate(0, 0.2)
    value = size**2 * (level + 3 * (params.get("x", 0.3) - 0.3) ** 2) * noise
    return {"value": value, "curve": [(spent, value * 100 / spent) for spent in (1, 10, 100)], "steps": 2}


ALGORITHMS = {
    "poor, tuned": Algorithm(functools.partial(run, 2.0), SPACE),
    "fixed & $5": Algorithm(functools.partial(run, 1.1)),
    "good": Algorithm(functools.partial(run, 1.0), SPACE, {"x": 1.0}),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return benchmark(ALGORITHMS, **OPTIONS, path=tmp_path_factory.mktemp("benchmark"))


@pytest.fixture(scope="module")
def saved(study, tmp_path_factory):
    study.save(folder := tmp_path_factory.mktemp("saved"))
    return folder


@pytest.fixture(scope="module")
def runs(saved):
    """Without the tuned algorithm's defaults."""
    return pandas.read_csv(saved / "runs.csv").query("algorithm != 'good' or tuning > 0")


def test_all_are_tuned_alike_and_meet_the_same_tests(study, runs):
    assert study.ranking[-1] == "poor, tuned" and study.tunings["fixed & $5"] == []
    searches = [load(one.path).tests for name in ("good", "poor, tuned") for one in study.tunings[name]]
    assert {len(tests) for tests in searches} == {16} and study.tunings["good"][0].totals["steps"] == 32
    assert {test.instance for tests in searches for test in tests} == {1, 2}
    pairs = runs.groupby(["algorithm", "tuning"]).apply(
        lambda one: frozenset(zip(one.instance, one.seed, strict=True))
    )
    assert len(pairs) == 9 and pairs.nunique() == 1 and len(pairs.iloc[0]) == 40
    assert study.gains["good"].relative.low > 0.3 and list(study.gains) == ["good"]


def min_f(first, second, unit):
    """Clark's test, from scipy's two t-tests."""
    welch = stats.ttest_ind(*(one.groupby("tuning").value.mean() for one in (first, second)), equal_var=False)
    paired = stats.ttest_rel(*(one.groupby(unit).value.mean() for one in (first, second)))
    f1, f2 = welch.statistic**2, paired.statistic**2
    return stats.f.sf(f1 * f2 / (f1 + f2), 1, (f1 + f2) ** 2 / (f1**2 / paired.df + f2**2 / welch.df))


def test_the_statistics_equal_scipys_on_the_exported_runs(study, runs):
    table = runs.pivot_table("value", "instance", "algorithm")
    assert study.mean_ranks == pytest.approx(table.rank(axis=1).mean().to_dict())
    assert study.friedman["instances"] == pytest.approx(stats.friedmanchisquare(*table.T.values).pvalue)
    assert {name: one[0] for name, one in study.utilities.items()} == pytest.approx(table.mean().to_dict())

    pair = next(pair for pair in study.pairs if pair[:2] == ("good", "poor, tuned"))
    both = runs[runs.algorithm.isin(pair[:2])]
    scaled = both.assign(value=both.groupby("instance").value.transform(stats.zscore))
    scaled_p, plain_p = (
        min_f(*(one[one.algorithm == name] for name in pair[:2]), "instance") for one in (scaled, both)
    )
    assert pair.p == pytest.approx(max(scaled_p, min(plain_p, stats.binomtest(10, 10).pvalue)))
    sides = [[own[own.algorithm == name] for name in pair[:2]] for _, own in both.groupby("instance")]
    assert pair.effect == pytest.approx(
        np.mean([stats.mannwhitneyu(b.value, a.value).statistic / 256 for a, b in sides])
    )
    assert (pair.wins, pair.losses) == (sum(min_f(a, b, "seed") <= 0.05 for a, b in sides), 0)
    least = min(study.pairs, key=lambda one: one.p)
    assert least.adjusted == pytest.approx(3 * least.p) and pair.differs


def test_without_instances_the_test_is_over_tunings_and_seeds():
    tuned = {
        name: Algorithm(functools.partial(run, level, size=1), SPACE)
        for name, level in (("a", 1), ("b", 1.3))
    }
    study = benchmark(tuned, **OPTIONS | {"instances": None, "test_instances": None, "runs": 9})
    assert study.pairs[0].p == pytest.approx(
        min_f(*(one for _, one in study.to_frame().groupby("algorithm")), "seed")
    )


def test_lucky_tunings_are_no_difference():
    """A quick form of `bench algorithms`."""
    studies = [bench.run([0] * 4, 3, seed) for seed in range(1, 13)]
    assert sum(any(pair.differs for pair in study.pairs) for study in studies) <= 2
    assert sum(study.friedman["instances"] <= 0.05 for study in studies) >= 4


@pytest.mark.parametrize(
    ("utility", "first"), [("mean", "steady"), ("median", "risky"), ("geometric", "risky")]
)
def test_the_ranking_follows_the_utility(utility, first):
    def risky(params, seed):
        return (60 if seed % 10 == 0 else 1) + random.Random(seed).random()

    algorithms = {
        "risky": Algorithm(risky),
        "steady": Algorithm(lambda p, seed: 3 + random.Random(-seed).random()),
    }
    study = benchmark(algorithms, runs=200, utility=utility, seed=1)
    assert study.ranking[0] == study.pairs[0].first == first and study.pairs[0].differs


def test_a_failed_run_is_never_a_good_one():
    algorithms = {
        "crashing": Algorithm(lambda p, seed: 1 / (seed % 2)),
        "sound": Algorithm(lambda p, seed: 1 + (seed % 10 == 1)),
    }
    study = benchmark(algorithms, runs=60, seed=1)
    assert study.ranking[0] == "sound" and "ZeroDivisionError" in str(study) and "failed" in study.methods


def test_adding_an_algorithm_runs_only_what_is_missing(study, tmp_path):
    options = OPTIONS | {"path": shutil.copytree(study.path, tmp_path / "copy"), "seed": None}
    calls.clear()
    more = benchmark(ALGORITHMS | {"new": Algorithm(functools.partial(run, 0.5), SPACE)}, **options)
    assert calls.count(0.5) == 4 * (16 + 40) and len(calls) - calls.count(0.5) <= 9
    assert more.ranking[0] == "new" and more.by_instance["good"] == study.by_instance["good"]
    with pytest.raises(TuningError, match=r"algorithm 'poor, tuned'.*budget was 16 and is now 20"):
        benchmark(ALGORITHMS, **options | {"budget": 20})
    with pytest.raises(TuningError, match=r"algorithm 'good'.*cannot be resumed"):
        benchmark({"good": Algorithm(functools.partial(run, 0.9), SPACE, {"x": 1.0})}, **options)


def test_a_target_that_changes_during_the_tunings_is_refused(tmp_path):
    state = {"left": 20, "level": 1}

    def stopping(params, seed, size):
        state["left"] -= 1
        if state["left"] == 0:
            raise KeyboardInterrupt
        return run(state["level"], params, seed, size)

    with pytest.raises(KeyboardInterrupt, match="Stopped after 1 tuning"):
        benchmark({"a": Algorithm(stopping, SPACE)}, **OPTIONS, path=tmp_path)
    state["level"] = 2
    with pytest.raises(TuningError, match="the target has changed"):
        benchmark({"a": Algorithm(stopping, SPACE)}, **OPTIONS, path=tmp_path)


def test_workers_give_the_same_figures(study):
    distributed = pytest.importorskip("distributed")
    few = {"good": ALGORITHMS["good"]}
    assert benchmark(few, **OPTIONS, workers=2).by_instance["good"] == study.by_instance["good"]
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None
    ) as client:
        assert (
            benchmark(few, **OPTIONS | {"tunings": 1}, workers=client).tunings["good"][0][:3]
            == study.tunings["good"][0][:3]
        )


def test_bad_input_is_refused_before_any_run():
    calls.clear()
    for algorithms, options, words in (
        ({"a": run}, {}, "must be an Algorithm"),
        (ALGORITHMS | {"b": Algorithm(lambda params: 0)}, {}, "Algorithm 'b': In a study with instances"),
        (ALGORITHMS | {"b": Algorithm(run, SPACE, {"x": 7})}, {}, "Algorithm 'b'"),
        (ALGORITHMS, {"budget": None}, "Give a budget"),
        (ALGORITHMS, {"runs": 10**6}, "the limit is"),
    ):
        with pytest.raises(TuningError, match=words):
            benchmark(algorithms, **OPTIONS | options)
    assert not calls


def test_the_curves_are_drawn_as_they_ran(study, runs):
    lines = dict(zip(ALGORITHMS, study.plot_ecdf(targets=[50, 500]).axes[0].lines, strict=True))
    panel = study.plot_convergence([3]).axes[0]
    values = runs[runs.algorithm == "good"]
    assert lines["good"].get_ydata()[-1] == pytest.approx(np.mean([values.value <= 50, values.value <= 500]))
    median = np.quantile(values[values.instance == 3].value, 0.5, method="lower")
    assert panel.lines[2].get_ydata()[[0, -1]] == pytest.approx([100 * median, median])


def test_the_page_and_the_methods_state_what_was_done(study, tmp_path):
    page = study.report(tmp_path / "page.html").read_text("utf-8")
    assert "fixed &amp; $5" in page and page.count("<figure") == 4
    for words in (
        "tuned 4 times by RandomSearch",
        "budget of 16 runs",
        "fixed & $5 was not tuned",
        "4 times on each of 10",
        "none of these",
    ):
        assert words in study.methods


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs LaTeX.")
def test_the_tables_compile(saved):
    body = "\n\n".join(rf"\input{{{file.stem}}}" for file in saved.glob("*.tex"))
    (saved / "paper.ltx").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert (
        subprocess.run(["pdflatex", "-halt-on-error", "paper.ltx"], cwd=saved, capture_output=True).returncode
        == 0
    )


def test_the_examples_algorithms_run():
    pytest.importorskip("ioh")
    example = runpy.run_path(str(pages.ROOT / "examples" / "benchmark_bbob.py"))
    vectors = {"PSO": {"pop_size": 20, "w": 0.5, "c1": 1.5, "c2": 1.5}}
    fixed = {
        n: Algorithm(one.target, None, one.defaults or vectors.get(n))
        for n, one in example["ALGORITHMS"].items()
    }
    assert benchmark(fixed, instances=[(1, 1)], runs=2, maximize=True, seed=1).ranking[-1] == "Random search"


def test_the_timed_calls_run(tmp_path):
    for name, prepare in decisions.JOBS.items():
        assert str(prepare(400)(tmp_path / name))
