from experiments.bench.pcs import MadeUpTarget
from tuning import pcs, tune


def test_a_study_of_a_read_space_beats_its_defaults(tmp_path):
    lines = [f"on{i} {{yes, no}} [yes]\nsize{i} [1, 99] [9]il\nsize{i} | on{i} == yes" for i in range(4)]
    (tmp_path / "solver.pcs").write_text("\n".join([*lines, "{on0=no, on1=no}"]))
    space, defaults = pcs.read(tmp_path / "solver.pcs")
    target = MadeUpTarget(space, defaults, seed=1)
    assert target.mean(tune(target, space, defaults=defaults, budget=60, seed=1).best) < 0.5
