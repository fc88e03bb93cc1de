"""What everyone agrees on beforehand: a task for each conversion site, and the browsers' setup."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from parties import aggregation
from parties.aggregation.task import MESSAGE_TIMEOUT_S, HelperNoise
from parties.crypto.prio3 import Prio3L1BoundSum

INSTRUCTIONS_S = 600
"""Sites' instructions must reach the browsers by then."""
LEAD_S = 3600
"""From the start of the run to the first day of reports. Browsers attribute before that, so the
time that it takes, which depends on their impressions, delays no report."""
EPOCH_DAYS = 7
_SERVICE = "https://helpers.example"


@dataclass(frozen=True, kw_only=True)
class Task(aggregation.Task):
    """One site's histogram. Its number is that of its batch, and all these bind each report."""

    site: str
    number: int
    buckets: int
    max_value: int
    duration_s: float

    @property
    def collector(self) -> str:  # type: ignore[override]
        return f"site-{self.number}"

    def make_vdaf(self) -> Prio3L1BoundSum:
        # The specification fixes the chunk length. Under another, a browser's proof would fail.
        chunk_length = round(math.sqrt((self.max_value.bit_length() + 1) * self.buckets))
        return Prio3L1BoundSum(self.helpers, self.buckets, self.max_value, chunk_length)

    @property
    def sensitivity(self) -> float:
        """In the L1 norm, and so in L2 as well."""
        return 2 * self.max_value

    @property
    def noise_scale(self) -> Fraction:
        return 2 * self.max_value / Fraction(self.epsilon)

    @property
    def helper_noise(self) -> HelperNoise:
        return HelperNoise("laplace", float(self.noise_scale))

    def closes_s(self, batch: int) -> float:
        return LEAD_S + self.duration_s + MESSAGE_TIMEOUT_S


@dataclass(frozen=True, kw_only=True)
class Setup:
    """No impression has a part in it. Budgets are in millionths of ε, for each epoch."""

    tasks: tuple[Task, ...]
    first_s: float
    budget: int
    global_budget: int
    quota: int
    lookback_days: int
    credit: tuple[float, ...]

    @property
    def epsilon_per_site(self) -> float:
        """Towards one site, for replacing one browser's impressions of one epoch by any others.

        A budget bounds how far a set of impressions moves the sums from where they are with none.
        Two sets can spend it on different conversions, or in different buckets, so between them it
        counts twice, whatever the lookback.
        """
        return 2 * min(self.budget, self.global_budget) / 1e6

    @property
    def epsilon_all_sites(self) -> float:
        """The same, towards all sites together."""
        return 2 * self.global_budget / 1e6

    def browser_config(self) -> dict[str, Any]:
        """Each limit is the least that the specification allows, unless the run needs more."""
        return {
            "aggregationServices": {_SERVICE: "dap-18-histogram"},
            "perSitePrivacyBudget": self.budget,
            "globalPrivacyBudgetPerEpoch": self.global_budget,
            "impressionSiteQuotaPerEpoch": self.quota,
            "privacyBudgetEpochDays": EPOCH_DAYS,
            "maxLookbackDays": max(self.lookback_days, 30),
            "maxHistogramSize": self.tasks[0].buckets,
            "maxCreditSize": max(len(self.credit), 10),
            "maxMatchValues": 30,
            "maxConversionSitesPerImpression": 5,
            "maxConversionCallersPerImpression": 10,
            "maxImpressionSitesForConversion": 30,
            "maxImpressionCallersForConversion": 10,
        }

    def conversion_options(self) -> dict[str, Any]:
        """All but the value."""
        task = self.tasks[0]
        return {
            "aggregationService": _SERVICE,
            "epsilon": task.epsilon,
            "histogramSize": task.buckets,
            "maxValue": task.max_value,
            "lookbackDays": self.lookback_days,
            "credit": self.credit,
        }
