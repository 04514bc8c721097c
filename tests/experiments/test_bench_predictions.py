from experiments.bench import predictions


def test_the_quick_form(capsys, monkeypatch):
    monkeypatch.setattr(predictions, "_TUNERS", ["CMAES"])
    monkeypatch.setattr(predictions, "_VECTORS", 10)
    predictions.main(task=["annealing"], budget=80, repeats=1, processes=1)
    printed = capsys.readouterr().out
    assert "| `annealing` | 1 of 1 |" in printed and "| `CMAES` |" in printed
