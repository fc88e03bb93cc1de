"""The parameters of a campaign's measurement."""

import math
import struct
from dataclasses import dataclass
from typing import Literal

from parties import aggregation
from parties.aggregation.envelope import Envelope
from parties.aggregation.task import HOUR_S, PATIENCE_S
from parties.crypto.prio3 import Prio3SumVec

Variant = Literal["no-nonce", "nonce-zkp", "nonce-xor"]

IMPRESSION_GAP_S = HOUR_S
"""Between one impression on a device and the next."""
IMPRESSION_LIFETIME_S = 24 * HOUR_S
REPORT_DELAY_S = 48 * HOUR_S
"""From the campaign's end to every report, so that timing says nothing of conversions."""


@dataclass(frozen=True, kw_only=True)
class Task(aggregation.Task):
    variant: Variant
    features: int
    """k, with the constant feature."""
    bits: int
    max_impressions: int
    campaign_s: int
    collector = "publisher"

    def make_vdaf(self) -> Prio3SumVec:
        return Prio3SumVec(self.helpers, self.features, self.max_level)

    @property
    def sensitivity(self) -> float:
        """How far one device's labels can move the sum, whatever the publisher showed it."""
        return self.max_impressions * math.sqrt(self.features) * self.max_level

    def closes_s(self, batch: int) -> float:
        return self.campaign_s + REPORT_DELAY_S + PATIENCE_S

    @property
    def privacy_parameters(self) -> bytes:
        """As a report with a nonce states them."""
        return struct.pack(">ddII", self.epsilon, self.delta, self.max_impressions, self.min_batch)

    @property
    def max_level(self) -> int:
        return (1 << self.bits) - 1

    def _make_envelope(self) -> Envelope:
        if self.variant == "no-nonce":
            return super()._make_envelope()
        return Envelope(self.id, self.helper_keys, len(self.privacy_parameters), (1, 1, 1))
