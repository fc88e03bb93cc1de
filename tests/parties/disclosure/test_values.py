import importlib.util
import itertools
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from parties.disclosure.bins import bin_codes
from parties.disclosure.values import shared_codes, unpack

DAYS = [datetime(2024, 1, 1), datetime(2024, 1, 1, 9), None]
SPANS = [timedelta(0), timedelta(seconds=1), None]
BIG = 2**53
COLUMNS = [
    ([0, 1, BIG, BIG + 1, -1], "int64"),
    ([-128, 127, 1, 0], "int8"),
    ([2**63 - 1, 2**63 - 2], "int64"),
    ([0, 1, 2**64 - 1, BIG + 1], "uint64"),
    ([1, 255], "uint8"),
    ([True, False], "bool"),
    ([-0.0, 0.0, 1, BIG, 0.1, np.nan, np.inf], "float64"),
    ([1, 0.1, np.nan], "float32"),
    ([1, 0.5], "float16"),
    ([1, 1j], "complex128"),
    ([1, BIG + 1, None], "Int64"),
    ([None, None], "Int64"),
    ([1, 0.1, None], "Float64"),
    ([True, None], "boolean"),
    ([1, np.nan, 0.1], "Sparse[float64]"),
    ([1, 0, BIG + 1], "Sparse[int64]"),
    (["1", "nan", "", "a\0b", "a\0c", None], "string"),
    (["1", "a", None], None),
    (["a", None, "1"], "category"),
    ([BIG + 1, None, 1], pd.CategoricalDtype([7, BIG + 1, 1])),
    ([None, None], "category"),
    ([1, True, 1.0, "1", 0, False, BIG + 1, Decimal(1), None, np.nan, pd.NA, pd.NaT], object),
    ([[1], [1.0], (1,), {"a": [1]}, {"a": [1]}, {1}, b"1", 2**70], object),
    ([*DAYS, date(2024, 1, 1), *SPANS], object),
    (DAYS, "datetime64[ns]"),
    ([*DAYS, datetime(9999, 1, 1)], "datetime64[s]"),
    (DAYS, "datetime64[us, UTC]"),
    (DAYS, "datetime64[ns, Asia/Tokyo]"),
    (pd.Series(DAYS, dtype="datetime64[ns, UTC]"), "category"),
    (SPANS, "timedelta64[ns]"),
    (SPANS, "timedelta64[s]"),
    (["2024-01", "2024-02", None], "period[M]"),
    ([pd.Interval(0, 1), pd.Interval(1, 2), None], "interval"),
]
if importlib.util.find_spec("pyarrow"):
    import pyarrow as pa

    COLUMNS += [
        ([1, BIG + 1, None], "int64[pyarrow]"),
        ([-0.0, 0.0, 0.1, None], "double[pyarrow]"),
        ([True, None], "bool[pyarrow]"),
        (["1", "a", None], "string[pyarrow]"),
        (["1", "a", None], pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        (DAYS, "timestamp[ms][pyarrow]"),
        (DAYS, "timestamp[s, tz=UTC][pyarrow]"),
        (SPANS, "duration[us][pyarrow]"),
        ([date(2024, 1, 1), None], "date32[pyarrow]"),
        ([Decimal(1), Decimal("0.1"), None], pd.ArrowDtype(pa.decimal128(5, 2))),
        ([[1], [2], [1], None], pd.ArrowDtype(pa.list_(pa.int64()))),
        ([None, None], pd.ArrowDtype(pa.null())),
    ]


def test_codes_are_equal_where_python_calls_the_values_equal():
    def plain(value):
        if pd.isna(value) is True or (isinstance(value, np.generic) and np.isnan(value)):
            return None
        return value.item() if isinstance(value, np.generic) else value

    series = [pd.Series(values, dtype=dtype) for values, dtype in COLUMNS]
    columns = [(each.dtype, unpack(each), list(map(plain, each.array))) for each in series]
    for left, right in itertools.combinations_with_replacement(columns, 2):
        codes, values = np.concatenate(shared_codes([left[1], right[1]])), left[2] + right[2]
        expected = [[a == b for b in values] for a in values]
        assert (codes[:, None] == codes).tolist() == expected, (left[0], right[0])


def test_a_long_column_of_objects_has_one_numbering():
    numbers = np.arange(70_000)[::-1] % 300
    texts = pd.Series([f"n{number}" for number in numbers], dtype=object)
    ours, theirs = shared_codes([unpack(texts), unpack(pd.Series(["n7"]))])
    assert np.array_equal(ours == theirs[0], numbers == 7)


@pytest.mark.parametrize(
    ("real", "synthetic", "expected"),
    [
        (pd.Series([0, 4]), pd.Series([-np.inf, 2, 2.1, np.inf, np.nan]), [1, 1, 2, 2, 0]),
        (pd.Series(["0", "4", None]), pd.Series([Decimal(3), True, pd.NA]), [2, 1, 0]),
        (pd.Series([0, 4], dtype=pd.CategoricalDtype([0, 4, 99])), pd.Series([3]), [2]),
        (pd.Series([-1e308, 1e308]), pd.Series([-1, 1]), [1, 2]),
        (pd.Series(SPANS, dtype="timedelta64[s]"), pd.Series([timedelta(seconds=0.6)]), [2]),
        (pd.Series(DAYS), pd.Series([date(2024, 1, 1), date(9999, 1, 1), None]), [1, 2, 0]),
        (pd.Series(DAYS), pd.Series(DAYS, dtype="datetime64[s, Asia/Tokyo]"), [1, 1, 0]),
    ],
)
def test_bins(real, synthetic, expected):
    assert bin_codes("x", [unpack(real), unpack(synthetic)], 2)[1].tolist() == expected
