import builtins
import sys
import threading
from types import SimpleNamespace

from tuning import Choice, RandomSearch, Space, estimate, tune


class ZMQInteractiveShell:
    """A notebook's kernel is known by this name."""


def test_a_notebook_gets_one_output_that_is_updated_and_then_emptied(monkeypatch):
    def display(formats, raw, display_id):
        outputs.append([formats["text/html"]])
        return SimpleNamespace(update=update)

    def update(formats, raw):
        outputs[-1].append(formats["text/html"])
        if "30/40 tests" in formats["text/html"]:
            seen.set()

    def target(params, seed):
        calls.append(seed)
        assert len(calls) != 31 or seen.wait(30)
        return estimate(lambda params, seed: 1.0, {}, tests=2).mean

    outputs, calls, seen = [], [], threading.Event()
    monkeypatch.setattr(builtins, "get_ipython", ZMQInteractiveShell, raising=False)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    tune(target, Space({"<b>": Choice([1, 2])}), budget=40, tuner=RandomSearch(), seed=1)
    (output,) = outputs
    waiting = next(html for html in output if "30/40 tests" in html)
    assert '<progress value="0.750"' in waiting and "&lt;b&gt;=" in waiting and output[-1] == ""
