from baseline_ea.real.run import Evolution, evolve

__all__ = ["Evolution", "evolve"]
