"""A report on the wire: its ID, a public part, then a sealed share for each helper.

Each seal binds the task, the helper's number, the ID and the public part, so whoever carries a
report can neither read it nor move a share to another report.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from parties.crypto import hpke
from parties.crypto.field import Bytes, Mask
from parties.crypto.rows import as_bytes, as_rows

ID_SIZE = 16


@dataclass(frozen=True, eq=False)
class Opened:
    """One helper's side of a lot of reports. The share of an unreadable report is zeros."""

    ids: Bytes
    public: Bytes
    shares: Bytes
    is_readable: Mask
    checksum: bytes
    """Of the IDs and public parts, which must be the same at every helper."""


@dataclass(frozen=True)
class Envelope:
    """The layout of one task's reports. Devices `seal`, the collector `split`s, helpers `open`."""

    task_id: bytes
    helper_keys: tuple[bytes, ...]
    public_size: int
    share_sizes: tuple[int, ...]

    @property
    def size(self) -> int:
        return self._header_size + sum(size + hpke.OVERHEAD for size in self.share_sizes)

    @property
    def rand_size(self) -> int:
        return len(self.helper_keys) * hpke.KEY_SIZE

    def seal(self, ids: Bytes, public: Bytes, shares: Sequence[Bytes], rands: Bytes) -> list[bytes]:
        """A report for each row. `rands` is secret and fresh."""
        from parties.crypto.hpke_batch import seal_each  # It imports numba.

        headers, ephemerals = as_bytes(np.hstack([ids, public])), np.hsplit(rands, len(shares))
        columns = [headers]
        for helper, key in enumerate(self.helper_keys):
            views = (row.data for row in np.ascontiguousarray(shares[helper]))
            columns += seal_each(key, self._info(helper), headers, views, ephemerals[helper])
        return list(map(b"".join, zip(*columns, strict=True)))

    def split(self, reports: Sequence[bytes]) -> list[list[bytes]]:
        return [self._pieces(reports, helper) for helper in range(len(self.helper_keys))]

    def _pieces(self, reports: Sequence[bytes], helper: int) -> list[bytes]:
        """What that helper needs of each report."""
        header = self._header_size
        start = header + sum(size + hpke.OVERHEAD for size in self.share_sizes[:helper])
        stop = start + self.share_sizes[helper] + hpke.OVERHEAD
        if helper == 0:  # Its piece is most of the report, and this copies it only once.
            return [report[:stop] for report in reports]
        return [report[:header] + report[start:stop] for report in reports]

    def open(self, pieces: Sequence[object], helper: int, keys: hpke.KeyPair) -> Opened:
        from parties.crypto.hpke_batch import open_each  # It imports numba.

        header_size, share_size = self._header_size, self.share_sizes[helper]
        nothing = bytes(header_size)
        whole = [p if isinstance(p, bytes) and len(p) >= header_size else nothing for p in pieces]
        headers = [piece[:header_size] for piece in whole]
        ct_start = header_size + hpke.KEY_SIZE
        encs = [piece[header_size:ct_start] for piece in whole]
        cts = (memoryview(piece)[ct_start:] for piece in whole)
        opened = open_each(keys, self._info(helper), headers, encs, cts)
        read = [share if share and len(share) == share_size else None for share in opened]
        is_readable = np.array([share is not None for share in read], bool)
        zeros = bytes(share_size)
        shares = as_rows([share or zeros for share in read], share_size)
        header_rows = as_rows(headers, header_size)
        ids, public = np.hsplit(header_rows, [ID_SIZE])
        return Opened(ids, public, shares, is_readable, sha256(header_rows.tobytes()).digest())

    @property
    def _header_size(self) -> int:
        return ID_SIZE + self.public_size

    def _info(self, helper: int) -> bytes:
        return b"partysim share for helper %d of %b" % (helper, self.task_id)
