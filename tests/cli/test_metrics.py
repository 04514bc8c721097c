"""Objectives and requirements in a scenario file and as options."""

import json
from pathlib import Path

import pytest

from tuning import load

SCENARIO = r"""
budget = 30
seed = 1
tuner = "RandomSearch"
estimator = { name = "Repeat", times = 1 }
target.command = ["echo", "{x}", "{x}", "7"]
target.output = { Cost = '^(\S+)', gain = ' (\S+) ', nodes = '(\d+)$' }
parameters.x = { type = "real", low = 0, high = 1 }
"""
KEYS = 'objective = ["Cost", "gain"]\nrequire = { nodes = { min = 5, max = 1e3 } }'
OPTIONS = ["--objective", "Cost", "--objective", "gain", "--require", "nodes >= 5", "--require", "nodes<=1e3"]


def write(keys=""):
    Path("scenario.toml").write_text(f"{keys}\n{SCENARIO}")


def test_keys_and_options_give_the_same_front(evotune):
    write('maximize = ["gain"]')
    assert "gain = " in evotune("check", *OPTIONS).out
    printed = evotune("run", *OPTIONS, "--path", "options.study").out
    write(f'maximize = ["gain"]\n{KEYS}')
    evotune("run")
    assert load("scenario.study").tests == load("options.study").tests

    shown = json.loads(evotune("show", "--json").out)
    assert [(one["name"], one["maximize"]) for one in shown["objectives"]] == [
        ("Cost", False),
        ("gain", True),
    ]
    assert shown["requirements"] == [{"name": "nodes", "low": 5, "high": 1000, "met": True}]
    assert shown["verdict"]["requirements"] == {"nodes": "met"}
    assert shown["verdict"]["against_defaults"] == "not compared"
    commands = [f"echo {one['params']['x']} {one['params']['x']} 7" for one in shown["front"]]
    assert len(commands) > 2 and [one["command"] for one in shown["front"]] == commands
    assert "\n".join(commands) in printed


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ("", [], "Name the metric to tune as the objective. The command gives Cost, gain, nodes"),
        ("", ["--objective", "cost"], "Did you mean 'Cost'?"),
        ("", ["--objective", "Cost,gain"], "repeat --objective"),
        (KEYS, ["--require", "memroy<=2e9"], "Did you mean 'memory'?"),
        (KEYS, ["--require", "memory<=2GB"], "a number without a unit"),
        ("objective = 'Cost'\nrequire = { nodes = 5 }", [], "as a table such as {max = 10}"),
        ("objective = 'Cost'\nrequire = { nodes = { most = 5 } }", [], "min and max, not most"),
        (f"{KEYS}\nmaximize = ['nodes']", [], "'nodes', which is no objective"),
    ],
)
def test_a_mistake_in_the_aims_is_refused_before_any_test(evotune, keys, options, message):
    write(keys)
    assert message in evotune("run", *options, status=1).err
    assert not Path("scenario.study").exists()
