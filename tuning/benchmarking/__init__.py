"""Compares algorithms that are all tuned alike."""

from tuning.benchmarking.algorithm import Algorithm
from tuning.benchmarking.outcome import Benchmark
from tuning.benchmarking.running import benchmark

__all__ = ["Algorithm", "Benchmark", "benchmark"]
