"""Our normal quantiles, which compiled code can call, against Python's and SciPy's."""

from statistics import NormalDist

import pytest
from scipy.special import ndtri

from topscv_sim.backends import draws, normal


def test_quantiles_from_the_centre_to_the_furthest_draw():
    tails = [2.0**-power for power in range(2, 54)]
    for share in [*(draws.uniform(1, n) for n in range(2000)), *tails, *(1 - t for t in tails)]:
        assert normal.quantile(share) == pytest.approx(NormalDist().inv_cdf(share), rel=1e-15)
        assert normal.quantile(share) == pytest.approx(ndtri(share), rel=1e-13)
