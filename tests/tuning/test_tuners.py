"""What is particular to each tuner. test_contract.py has what they share."""

import numpy as np
import pytest
from scipy import integrate, stats

from tests.tuning.common import PLANE, bowl, noise
from tuning import CMAES, REVAC, SPO, Contest, Integer, Real, Repeat, Space, TuningError, tune
from tuning.tuners import revac, spo

SIX = Space({name: Real(0, 1) for name in "xyabcd"})


def contests(tuner, budget=1000, target=bowl, space=SIX, **options):
    return tune(target, space, budget=budget, tuner=tuner, seed=1, **options).history.contests


def test_cmaes_has_the_papers_sizes():
    assert {(len(step.entrants), step.keep, step.most) for step in contests(CMAES())} == {(9, 4, 5)}


def test_cmaes_is_silent_and_leaves_the_verbosity_of_cma_alone(monkeypatch, capsys):
    from cma.utilities import utils

    def target(params, seed):
        seen.add(utils.global_verbosity)
        return bowl(params, seed)

    seen = set()
    monkeypatch.setattr(utils, "global_verbosity", 3)
    contests(CMAES(), 200, target)
    assert seen == {3} == {utils.global_verbosity} and capsys.readouterr() == ("", "")


def test_cmaes_converges_and_restarts_on_collapse():
    steps = contests(CMAES(), 2500, lambda p, s: abs(p["x"] - 0.25), Space(x=Real(0, 1)), deterministic=True)
    assert steps[-1].state["since"] > 0
    assert min(abs(step.points - 0.25).max() for step in steps) < 1e-6


def test_cmaes_takes_all_instances_into_account():
    space, instances = Space(x=Real(0, 1)), np.linspace(0, 1, 40) ** 2
    result = tune(
        lambda p, s, i: (p["x"] - i) ** 2, space, budget=600, tuner=CMAES(), instances=instances, seed=1
    )
    assert {test.instance for test in result.tests if test.phase == "search"} == set(instances)
    assert result.best["x"] == pytest.approx(instances.mean(), abs=0.1)


def test_revac_replaces_the_oldest_of_the_papers_population():
    first, *later = contests(REVAC())
    assert (len(first.entrants), first.state["smoothing"]) == (100, 5)
    population = first.entrants
    for step in later:
        assert (step.rivals, len(step.entrants), step.keep) == (population[1:], 1, 50)
        population = step.rivals + step.entrants


def test_revacs_entropy_matches_a_histogram_of_children():
    rng = np.random.default_rng(0)
    parents = rng.beta(0.7, 4, 50)
    mirrored = sorted([*parents, *-parents, *(2 - parents)])
    picks = rng.integers(50, 100, 400_000)
    children = np.abs(rng.uniform(np.take(mirrored, picks - 5), np.take(mirrored, picks + 5)))
    children = np.where(children > 1, 2 - children, children)
    shares = np.histogram(children, 1000, (0, 1))[0] / len(children)
    edges, heights = revac.density(*revac.intervals(parents, 5))
    assert np.diff(edges) @ heights == pytest.approx(1)
    assert revac.entropy(edges, heights) == pytest.approx(
        stats.entropy(shares, base=2) - np.log2(1000), abs=0.01
    )


def test_revac_finds_which_parameters_are_relevant():
    trace = REVAC.trace(tune(bowl, SIX, budget=600, tuner=REVAC(), estimator=Repeat(1), seed=1))
    final = {name: series[-1] for name, series in trace.relevance.items()}
    assert set(sorted(final, key=final.get)[-2:]) == {"x", "y"}
    assert sum(final.values()) == pytest.approx(1)
    assert trace.entropy["x"][-1] < trace.entropy["x"][0] - 1
    with pytest.raises(TuningError, match="REVAC"):
        REVAC.trace(tune(bowl, PLANE, budget=20, tuner=SPO(), seed=1))


def test_spo_starts_from_a_latin_hypercube_and_sharpens():
    first, *later = contests(SPO(), 400, noise)
    assert (np.sort(np.floor(first.points * 60), axis=0) == np.arange(60)[:, None]).all()
    assert (first.most, len(later[0].points), later[0].entrants[-1]) == (1, 10, first.incumbent)
    assert later[-1].most > 1


def test_spo_never_proposes_a_vector_twice():
    entrants = [
        n for step in contests(SPO(), 200, noise, Space(n=Integer(1, 500)))[1:] for n in step.entrants[:-1]
    ]
    assert len(entrants) == len(set(entrants)) > 20


def test_expected_improvement_is_its_integral():
    expected = integrate.quad(lambda v: (1 - v) * stats.norm(1.3, 0.5).pdf(v), -10, 1)[0]
    assert spo.expected_improvement(np.array([1.3]), np.array([0.5]), 1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("contest", "cause"),
    [
        ([[0.5, 0.5]], "must return a Contest"),
        (Contest([0.5, 0.5]), "rows of 2"),
        (Contest([]), "without entrants"),
        (Contest([[0, 0]], rivals=[7]), "unknown candidate 7"),
        (Contest([[0, 0]], instances=[2]), "instance 2, but there are 0"),
        (Contest([[0, 0]], state=np.zeros(2)), "JSON"),
    ],
)
def test_a_faulty_tuner_is_told_its_mistake(contest, cause):
    class Faulty:
        def propose(self, search):
            return contest

    with pytest.raises(TuningError, match=cause):
        tune(bowl, PLANE, budget=100, tuner=Faulty())
