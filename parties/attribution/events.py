"""What happens on each device, as arrays."""

from dataclasses import dataclass

import numpy as np

from parties.crypto.field import Integers

EVENT = np.dtype(
    [
        ("time_s", "f8"),
        ("site", "i4"),
        ("bucket", "i4"),  # CONVERSION, for a conversion
        ("value", "f8"),  # of a conversion, before it is clamped
        ("advertiser", "i4"),  # the only site at which an impression counts, or ANY
    ]
)
CONVERSION = ANY = -1


@dataclass(frozen=True, eq=False)
class Events:
    """Rows of `EVENT`, by device and then by time. A slice of it has those devices' rows."""

    rows: np.ndarray
    starts: Integers
    """Each device's first row, and then the number of rows."""
    sites: tuple[str, ...]
    """By the numbers that the rows have. The conversion sites come first."""
    conversion_sites: int

    @classmethod
    def of(
        cls,
        devices: Integers,
        rows: np.ndarray,
        count: int,
        sites: tuple[str, ...],
        conversion_sites: int,
    ) -> "Events":
        """At the same time, impressions come first. Otherwise such events keep their order."""
        order = np.lexsort((rows["bucket"] == CONVERSION, rows["time_s"], devices))
        starts = np.searchsorted(devices[order], np.arange(count + 1))
        return cls(rows[order], starts, sites, conversion_sites)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, devices: slice) -> "Events":
        """It names no site that only other devices' impressions name."""
        starts = self.starts[devices.start : devices.stop + 1]
        rows = self.rows[starts[0] : starts[-1]].copy()
        advertisers, has_advertiser = rows["advertiser"], rows["advertiser"] != ANY
        named = np.arange(self.conversion_sites), rows["site"], advertisers[has_advertiser]
        kept = np.unique(np.hstack(named))
        rows["site"] = np.searchsorted(kept, rows["site"])
        advertisers[has_advertiser] = np.searchsorted(kept, advertisers[has_advertiser])
        sites = tuple(self.sites[number] for number in kept.tolist())
        return Events(rows, starts - starts[0], sites, self.conversion_sites)

    def as_payload(self) -> dict[str, object]:
        """For an outside program. A payload cannot hold rows with named fields."""
        columns = {name: self.rows[name] for name in EVENT.names or ()}
        return vars(self) | {"rows": columns}

    def count_ties(self) -> int:
        """How many events have the same device and time as the one before."""
        is_tied = np.append(False, np.diff(self.rows["time_s"]) == 0)
        is_tied[self.starts[self.starts < len(self.rows)]] = False
        return int(is_tied.sum())

    def device_of(self, rows: Integers) -> Integers:
        return np.searchsorted(self.starts, rows, "right") - 1
