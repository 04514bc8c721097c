import pytest

from tests.watch.support import serving
from tuning.cli import watch
from tuning.watch.server import Server


def test_it_finds_a_scenario_s_study_prints_the_address_and_ends_on_ctrl_c(evotune, tmp_path, monkeypatch):
    def interrupt(server):
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve_forever", interrupt)
    monkeypatch.setattr(watch, "_give_way", lambda: None)  # This process could not get its priority back.
    (tmp_path / "scenario.toml").write_text('path = "runs/first"')
    done = evotune("watch")
    assert done.out.startswith("http://127.0.0.1:") and not (tmp_path / "runs").exists()
    assert f"Waiting for a study to begin in {tmp_path / 'runs' / 'first'}." in done.err


@pytest.mark.parametrize(
    ("place", "cause"),
    [("missing.toml", "missing.toml"), ("notes.txt", "neither a study"), ("compared", "a comparison")],
)
def test_what_can_never_be_a_study_is_refused(evotune, tmp_path, place, cause):
    (tmp_path / "notes.txt").touch()
    (tmp_path / "compared" / "settings").mkdir(parents=True)
    (tmp_path / "compared" / "settings" / "journal.jsonl").write_text("{}")
    assert cause in evotune("watch", place, status=1).err


def test_a_port_that_is_taken_is_named(evotune, tmp_path):
    with serving(tmp_path) as other:
        assert f"port {other.port}" in evotune("watch", "study", "--port", other.port, status=1).err
