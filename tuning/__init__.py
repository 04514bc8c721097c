"""Evotune's design layer: it finds good parameters for a stochastic algorithm in few runs.

`__init__.pyi` lists the public names. Each loads on first use, since every worker process imports this file.
"""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("comparison", "irace", "optuna", "pcs", "smac", "testing")]
