"""One browser's impressions and budgets, after the W3C's Attribution API.

Budgets are whole millionths of ε, for each epoch. A conversion pays in every epoch in which it has
a matching impression, from three budgets at once: its site's, the global one, and the quota of each
of those impressions' sites. An epoch that cannot pay all three is left out, and pays nothing.
"""

import math
from collections.abc import Iterable
from typing import Protocol

from parties.attribution.credit import allocate_fairly
from parties.attribution.index import Index, Matched, in_order_of_credit
from parties.attribution.options import (
    DAY_S,
    Conversion,
    Impression,
    Options,
    max_lookback_days,
    require_site,
    validate_conversion,
    validate_impression,
)

_HOUR_S = 3600
_PER_SITE, _GLOBAL, _QUOTA = (
    "perSitePrivacyBudget",
    "globalPrivacyBudgetPerEpoch",
    "impressionSiteQuotaPerEpoch",
)
_Budget = tuple[str, int, str | None]
"""Its key in the configuration, its epoch, and its site, if it has one."""


class Generator(Protocol):
    def random(self) -> float: ...


class Browser:
    """`config` has the specification's implementation-defined values.

    `rng`, such as numpy's `Generator`, draws `epochStart` and `fairlyAllocateCreditFraction` where
    the configuration lacks them. Times are seconds from the Unix epoch. Options that the
    specification rejects raise a `ValueError`, whose `name` is that of its exception.
    """

    def __init__(self, config: Options, rng: Generator | None = None) -> None:
        if rng is None and not {"epochStart", "fairlyAllocateCreditFraction"} <= config.keys():
            raise ValueError("Give rng, or both epochStart and fairlyAllocateCreditFraction.")
        self.is_enabled = True
        """If not, calls are still validated, but nothing is saved and each histogram is zeros."""
        self.epoch_start_s: float | None = None
        """Drawn when an epoch is first needed."""
        self._config, self._rng = config, rng
        self._epoch_s = config["privacyBudgetEpochDays"] * DAY_S
        self._impressions: list[Impression] = []
        self._index = Index()
        """Of the first impressions. Each conversion adds the rest, once epochs have a start."""
        self._left: dict[_Budget, int] = {}
        self._last_clear_s: float | None = None

    def save_impression(
        self, now_s: float, site: str, options: Options, intermediary: str | None = None
    ) -> None:
        impression = validate_impression(self._config, now_s, site, options, intermediary)
        if self.is_enabled:
            self._impressions.append(impression)

    def measure_conversion(
        self, now_s: float, site: str, options: Options, intermediary: str | None = None
    ) -> list[int]:
        """The histogram that the report would hold. It is zeros if nothing matched or could pay."""
        conversion = validate_conversion(self._config, now_s, site, options, intermediary)
        if not self.is_enabled:
            return [0] * conversion.histogram_size
        epochs = self._usable_epochs(now_s)
        for impression in self._impressions[self._index.count :]:
            self._index.add(impression, self._epoch(impression.time_s))
        by_epoch = self._index.match(conversion, epochs)

        if self._epoch(now_s - conversion.lookback_s) == self._epoch(now_s):
            # The specification fills it again after paying. A second rounding could come out
            # larger than the one that was paid for.
            histogram = self._fill(conversion, by_epoch.values())
            is_paid = all(self._pay(conversion, *each, sum(histogram)) for each in by_epoch.items())
            return histogram if is_paid else [0] * conversion.histogram_size
        paid = [own for at, own in by_epoch.items() if self._pay(conversion, at, own, None)]
        return self._fill(conversion, paid)

    def clear_impressions_for_site(self, site: str) -> None:
        """What a site does with `Clear-Site-Data: "impressions"`."""
        site = require_site(site)
        self._impressions = [
            each._replace(
                conversion_sites=each.conversion_sites - {site},
                conversion_callers=each.conversion_callers - {site},
            )
            for each in self._impressions
            if site != (each.intermediary or each.site)
            and {site} not in (each.conversion_sites, each.conversion_callers)
        ]
        self._index = Index()

    def clear_browsing_history(
        self, now_s: float, sites: Iterable[str], forget_visits: bool
    ) -> None:
        """What a user does, for those sites. With `forget_visits`, no sites means all."""
        named = set(map(require_site, sites))
        if not forget_visits:
            if not named:
                raise ValueError("Without forget_visits, name at least one site.")
            epochs = self._usable_epochs(now_s)
            self._left |= {(_PER_SITE, epoch, site): 0 for epoch in epochs for site in named}
            return
        if named:
            self._impressions = [each for each in self._impressions if each.site not in named]
            self._left = {key: left for key, left in self._left.items() if key[2] not in named}
        else:
            self._impressions, self._left = [], {}
        self._index, self._last_clear_s = Index(), now_s

    def _pay(self, conversion: Conversion, epoch: int, matched: Matched, norm: int | None) -> bool:
        """`norm` is the histogram's sum, if the conversion looks back into this epoch alone."""
        noise_scale = 2 * conversion.max_value / conversion.epsilon
        full = math.ceil(2 * conversion.value / noise_scale * 1_000_000)
        own = full if norm is None else math.ceil(norm / noise_scale * 1_000_000)
        left: dict[_Budget, int] = {}

        def covers(key: _Budget, cost: int) -> bool:
            left[key] = self._budget_left(key) - cost
            return left[key] >= 0

        # The quotas come last, since there may be many.
        can_pay = (
            covers((_PER_SITE, epoch, conversion.site), own)
            and covers((_GLOBAL, epoch, None), full)
            and all(covers((_QUOTA, epoch, site), full) for site in matched.sites())
        )
        if can_pay:
            self._left |= left
        return can_pay

    def _budget_left(self, key: _Budget) -> int:
        return self._left[key] if key in self._left else int(self._config[key[0]])

    def _fill(self, conversion: Conversion, epochs: Iterable[Matched]) -> list[int]:
        """Last-n-touch attribution."""
        histogram = [0] * conversion.histogram_size
        ordered = in_order_of_credit(epochs)
        credit = conversion.credit[: len(ordered)]
        parts = allocate_fairly(
            credit, conversion.value, lambda: self._draw("fairlyAllocateCreditFraction")
        )
        for impression, part in zip(ordered, parts, strict=False):
            if impression.histogram_index < len(histogram):
                histogram[impression.histogram_index] += part
        return histogram

    def _usable_epochs(self, now_s: float) -> range:
        """Those within the longest lookback, and wholly after history was last cleared."""
        last = self._epoch(now_s)
        first = self._epoch(now_s - max_lookback_days(self._config) * DAY_S)
        if self._last_clear_s is not None:
            first = max(first, self._epoch(self._last_clear_s) + 1)
        return range(first, last + 1)

    def _epoch(self, time_s: float) -> int:
        if self.epoch_start_s is None:
            start_s = time_s - self._draw("epochStart") * self._epoch_s
            # The text rounds towards zero, and its test cases down. They differ only before 1970.
            self.epoch_start_s = start_s // _HOUR_S * _HOUR_S
        return int((time_s - self.epoch_start_s) // self._epoch_s)

    def _draw(self, name: str) -> float:
        if name in self._config:
            return float(self._config[name])
        assert self._rng
        return self._rng.random()
