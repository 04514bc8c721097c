from experiments.bench.guard import CHANGED, UNCHANGED, main


def test_the_guard_is_right_on_a_changed_and_an_unchanged_script(capsys):
    assert len(CHANGED) == len(UNCHANGED) == 25 and not CHANGED.keys() & UNCHANGED.keys()
    main(["ConfigParser", "start time"])
    assert capsys.readouterr().out == "Right on 2 of 2 targets.\n"
