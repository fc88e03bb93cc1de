"""The table of IDs against a dict."""

import numpy as np
import pytest

from parties.aggregation.ids import ABSENT, IdTable
from parties.crypto.rows import as_bytes


@pytest.mark.parametrize("varying", [[0, 1], [7, 15], [8, 9], range(16)])
def test_it_agrees_with_a_dict_as_it_grows(varying):
    rng = np.random.default_rng(0)
    pool = np.zeros((3000, 16), np.uint8)
    pool[:, varying] = rng.integers(256, size=(len(pool), len(varying)))
    table, joined, first_rows = IdTable(), bytearray(), {}
    for count in 0, 1, 1, 2, 60, 0, 1000, 5, 1500:
        ids = pool[rng.integers(len(pool), size=count)]
        rows = enumerate(as_bytes(ids), start=len(table))
        is_new = [first_rows.setdefault(each, row) == row for row, each in rows]
        assert table.add(ids).tolist() == is_new
        joined += ids.tobytes()
        expected = [first_rows.get(each, ABSENT) for each in as_bytes(pool)]
        assert table.rows_of(pool).tolist() == IdTable(joined).rows_of(pool).tolist() == expected
