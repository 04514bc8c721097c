from experiments.bench import latency


def test_a_step_is_timed_beside_optuna(capsys):
    latency.main(tests=[20], repeats=1, only="load")
    name, seconds, megabytes, ratio, _ = map(
        str.strip, capsys.readouterr().out.splitlines()[-1].strip("| ").split("|")
    )
    assert name == "load, 20 tests" and float(seconds) > 0 and float(megabytes) > 10 and float(ratio) > 0
