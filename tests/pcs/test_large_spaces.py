import numpy as np

from experiments.bench.pcs import MadeUpTarget
from tuning import pcs, tune
from tuning.landscape import anova


def test_a_study_of_a_read_space_beats_its_defaults(tmp_path):
    lines = [f"on{i} {{yes, no}} [yes]\nsize{i} [1, 99] [9]il\nsize{i} | on{i} == yes" for i in range(4)]
    (tmp_path / "solver.pcs").write_text("\n".join([*lines, "{on0=no, on1=no}"]))
    space, defaults = pcs.read(tmp_path / "solver.pcs")
    target = MadeUpTarget(space, defaults, seed=1)
    assert target.mean(tune(target, space, defaults=defaults, budget=60, seed=1).best) < 0.5


def test_the_landscape_s_kernel_is_the_same_for_rows_that_differ_in_few_features():
    rng, size = np.random.default_rng(0), 200
    theta, others = rng.normal(np.repeat([0, -4, 0, 0], [size, size, size, 3])), rng.random((5, size))
    rows = np.where(np.eye(size), rng.random(size), rng.random(size))
    lengths, weights, warps = anova._unpack(theta)
    distances = (anova._warped(rows, warps)[:, None] - anova._warped(others, warps)) / lengths
    plain = np.exp(theta[-3]) * (1 - weights + weights * np.exp(-(distances**2) / 2)).prod(2)
    np.testing.assert_allclose(anova._kernel(theta, rows, others), plain, rtol=1e-10)
