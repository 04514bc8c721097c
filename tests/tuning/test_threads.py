"""Evotune fits its models on one thread, and leaves the user's libraries as they were."""

import scipy.linalg  # noqa: F401 (loads scipy's own BLAS)
from threadpoolctl import ThreadpoolController

from tests.tuning.common import PLANE, bowl
from tuning import tune


def test_the_target_and_later_code_keep_their_blas_threads():
    pools, seen = ThreadpoolController().select(user_api="blas"), set()

    def target(params, seed):
        seen.update(pool["num_threads"] for pool in pools.info())
        return bowl(params, seed)

    with pools.limit(limits=3):
        before = {pool["num_threads"] for pool in pools.info()}
        tune(target, PLANE, budget=50, seed=4).landscape().importance()
        assert seen == before == {pool["num_threads"] for pool in pools.info()}
