"""`pam`'s own groups of options."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from engine import Options
from parties.pam.variants import VariantName
from scenarios.common.options import Bits, LearnerOptions

Impressions = Annotated[int, Meta(ge=1, le=10**4)]

_UNSHARDED_DEVICES, _DEVICES_A_PAIR = 100_000, 250_000


@dataclass(frozen=True)
class TrafficOptions(Options):
    """Of the traffic that is generated for a run without a table.

    Args:
        devices: How many devices to generate. Default: 2000.
        impressions: How many impressions to generate for each device. Default: 1.
    """

    devices: Annotated[int, Meta(ge=1, le=10**8)] | None = None
    impressions: Impressions | None = None


@dataclass(frozen=True)
class TrainingOptions(Options):
    """What is learned, and by which protocol.

    Args:
        variant: Whether the device multiplies y and X, or the helpers do, joined by a nonce.
        device: The column that names each row's device. Default: a device for each row.
        features: How many, with the constant. A table's are hashed into them. Generated: 8.
        centre: Centre the features. The plain sum needs about twice the noise for the same ε.
        audit: Attack the release and the views, to guess who converted. Default: as size allows.
    """

    variant: VariantName = "no-nonce"
    device: str | None = None
    features: Annotated[int, Meta(ge=1, le=4096)] | None = None
    centre: bool = True
    audit: bool | None = None


@dataclass(frozen=True)
class ReportOptions(LearnerOptions):
    """What the devices report, and how that is added up.

    Args:
        test_fraction: The share of devices held out for scoring.
        max_impressions: Each device reports only its first so many, and ε is per device.
        bits: Precision of each feature.
        shards: Parties that share the work of the publisher and of each helper. Same release.
            Default: 1 up to 100,000 devices, and then by their number.
    """

    max_impressions: Impressions | None = None
    bits: Bits = 8
    shards: Annotated[int, Meta(ge=1, le=1000)] | None = None


def default_shards(devices: int) -> int:
    """From the devices alone, so that a run is the same on any machine.

    Each of the publisher's shards fills a lot for each of a helper's, so memory grows with the
    square of their number. A power of two divides evenly among most numbers of workers.
    """
    shards = 1 if devices <= _UNSHARDED_DEVICES else 2
    while shards > 1 and devices > _DEVICES_A_PAIR * shards**2:
        shards *= 2
    return shards
