import math

import numpy as np
import pytest
from dp_accounting import ZCDpEvent
from dp_accounting.pld import privacy_loss_distribution
from dp_accounting.rdp import RdpAccountant

from parties.crypto.noise import calibrate_zcdp_variance, zcdp_epsilon


@pytest.mark.parametrize("rho", [1e-3, 0.02, 1, 30])
@pytest.mark.parametrize("delta", [1e-3, 1e-6, 1e-12])
def test_the_conversion_is_the_least_that_dp_accounting_finds_at_any_order(rho, delta):
    accountant = RdpAccountant(1 + np.geomspace(0.02, 1000, 2000)).compose(ZCDpEvent(rho))
    assert 1 - 1e-5 < zcdp_epsilon(rho, delta) / accountant.get_epsilon(delta) <= 1 + 1e-12


@pytest.mark.parametrize(("epsilon", "releases"), [(1, 1), (1, 10), (8, 3), (30, 2)])
def test_the_discrete_mechanism_itself_keeps_the_promise_over_all_releases(epsilon, releases):
    sigma = math.sqrt(calibrate_zcdp_variance(epsilon, 1e-6, 2 * math.sqrt(4), releases))
    loss = privacy_loss_distribution.from_discrete_gaussian_mechanism(
        sigma, sensitivity=2, value_discretization_interval=1e-3
    )
    assert 0.88 * epsilon < loss.self_compose(4 * releases).get_epsilon_for_delta(1e-6) <= epsilon


@pytest.mark.parametrize("epsilon", [1e-6, 1, 1e6])
@pytest.mark.parametrize("delta", [1e-100, 1e-6, 0.5])
def test_calibration_spends_all_of_epsilon_and_no_more(epsilon, delta):
    rho = float(7 * 10**2 / (2 * calibrate_zcdp_variance(epsilon, delta, 10, 7)))
    assert zcdp_epsilon(rho, delta) <= epsilon < zcdp_epsilon(1.00001 * rho, delta)


def test_extremes():
    assert calibrate_zcdp_variance(math.inf, 1e-6, 10, 3) == 0
    assert zcdp_epsilon(math.inf, 1e-6) == math.inf
    for bad in ((0, 1e-6, 1, 1), (1, 1e-6, 1, 0)):
        with pytest.raises(ValueError, match="Calibration needs"):
            calibrate_zcdp_variance(*bad)
    for bad in ((0, 1e-6), (math.nan, 1e-6), (1, 1)):
        with pytest.raises(ValueError, match="zCDP needs"):
            zcdp_epsilon(*bad)
