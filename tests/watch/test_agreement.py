"""The live page says what the terminal says, and what is so at this moment."""

import os
import random
import shlex
import subprocess
import sys
import time

import psutil
import pytest

from tests.tuning.common import PLANE, bowl
from tests.watch.support import serving
from tuning import Command, RandomSearch, Real, Space, Study, TuningError, load, tune
from tuning._base.display import as_html
from tuning.cli import main
from tuning.storage.following import Follower
from tuning.watch import page, server
from tuning.watch.status import Status

QUICK = {"space": PLANE, "budget": 100, "tuner": RandomSearch(batch=8), "seed": 1}


def tiles(status):
    status.update()
    return {tile.title: tile for tile in status.content()["tiles"]}


@pytest.mark.parametrize("gate", [{"seed": 1}, {"seed": 1, "reproducible": False}])
def test_at_every_prefix_of_a_journal_the_page_shows_what_load_gives(gate, tmp_path):
    """Three workers end their tests in any order, and the instances differ a hundredfold."""
    rng, running = random.Random(1), []
    with Study(PLANE, budget=50, instances=[1, 10, 100], path=tmp_path / "whole", **gate) as study:
        while not study.finished:
            while len(running) < 3 and (test := study.next()):
                running.append(test)
            test = running.pop(rng.randrange(len(running)))
            study.tell(test, test.instance * (1 + bowl(test.params, test.seed)))
    status, winners = Status(Follower(tmp_path)), set()
    for line in (tmp_path / "whole" / "journal.jsonl").read_bytes().splitlines(keepends=True):
        with (tmp_path / "journal.jsonl").open("ab") as journal:
            journal.write(line)
        status.update()
        if (content := status.content())["result"] is not None:
            loaded = load(tmp_path)
            assert content["result"].best == loaded.best
            assert as_html(content["blocks"]) == as_html(loaded.blocks())
            winners.add(str(loaded.best))
    assert len(winners) > 3 and status.state == "finished"


def test_one_exit_status_with_two_causes_gives_two_lines(tmp_path):
    code = "import sys; x = {x}; print(x) if x < 0.5 else sys.exit('no licence' if x < 0.75 else 'bad input')"
    options = {"budget": 12, "validation": 0, "seed": 1, "path": tmp_path}
    tune(Command([sys.executable, "-S", "-c", code]), Space(x=Real(0, 1)), **options)
    (status := Status(Follower(tmp_path))).update()
    summaries = [summary for summary, _ in status.content()["failures"]]
    assert sorted("no licence" in one for one in summaries) == [False, True]
    assert sorted("bad input" in one for one in summaries) == [False, True]


def test_a_study_that_stopped_with_an_error_shows_it(tmp_path):
    def slow(params, seed):
        return {"value": params["x"], "time": 7}

    with pytest.raises(TuningError) as raised:
        tune(slow, PLANE, compute_time=12, seed=1, path=tmp_path)
    assert tiles(Status(Follower(tmp_path)))["Status"].note == str(raised.value)


def test_the_clock_moves_between_results(tmp_path):
    with Study(path=tmp_path, **QUICK) as study:
        study.ask()
        os.utime(tmp_path / "journal.jsonl", (past := time.time() - 3000, past))
        assert "It has run for 50 min" in tiles(Status(Follower(tmp_path)))["Time left"].note


def test_a_suspended_study_is_not_shown_as_running(tmp_path):
    script = (
        "import sys; from tuning import *\n"
        "tune(lambda p, seed: print(flush=True) or len(input()), Space(x=Real(0, 1)), budget=30, "
        "path=sys.argv[1])"
    )
    pipes, status = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, Status(Follower(tmp_path))
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], bufsize=0, **pipes) as study:
        try:
            study.stdout.readline()
            assert tiles(status)["Busy workers"].figure == "1 of 1"  # before any result
            study.stdin.write(b"\n")
            study.stdout.readline()
            (process := psutil.Process(study.pid)).suspend()
            while process.status() != psutil.STATUS_STOPPED:
                time.sleep(0.01)
            shown = tiles(status)
        finally:
            study.kill()
    assert (shown["Status"].figure, shown["Busy workers"].figure) == ("Suspended", "None")
    assert "Time left" not in shown and "The last result came" in shown["Progress"].note


def test_a_study_that_ends_early_has_one_total_and_then_a_command_that_works(tmp_path, monkeypatch):
    status = Status(Follower(folder := tmp_path / "a study"))
    with Study(path=folder, **QUICK | {"budget": 300}) as study:
        for test in study.ask():
            study.tell(test, bowl(test.params, test.seed))
        study.finish()
        tests, shown = study.ask(), tiles(status)
        assert shown["Status"].note.startswith("Winding up")
        assert "300" not in shown["Progress"].note + as_html(status.content()["blocks"])
        while tests:
            for test in tests:
                study.tell(test, bowl(test.params, test.seed))
            tests = study.ask()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", shlex.split(tiles(status)["Status"].command))
    with pytest.raises(SystemExit) as raised:
        main()
    assert not raised.value.code and list(tmp_path.rglob("*.html"))


def test_an_old_tab_is_sent_to_the_new_address(browser, tmp_path):
    with serving(tmp_path) as running, browser.new_page() as tab:
        tab.goto(running.url)
        tab.get_by_text("No study has begun").wait_for()
        with server.Server(page.routes(tmp_path)) as restarted:
            running.token = restarted.token
        tab.get_by_text("Open the new address").wait_for()
        assert not tab.get_by_text("does not answer").is_visible()
