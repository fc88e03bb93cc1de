"""The quick ways with many texts give what the plain ways do."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from engine.util import pickling
from engine.util.spreadsheet import _cell, to_csv

CELLS = st.text('a1 ,;"\t\r\n=+-@＝\xa0', max_size=3) | st.just("plain") | st.integers() | st.none()


@given(st.lists(st.lists(CELLS, max_size=3), max_size=3))
def test_a_block_of_rows_is_written_as_each_cell_would_be(rows):
    expected = "".join(",".join(map(_cell, row)) + "\n" for row in [["id"], *rows])
    assert to_csv(["id"], rows) == expected


def test_an_empty_row_does_not_hide_a_comma():
    assert to_csv(["id"], [[], ["a,b"]]) == 'id\n\n"a,b"\n'


def test_a_long_list_of_texts_arrives_whole_and_once():
    texts = [f"é\ud800{number}" for number in range(60_000)]
    inputs = {"ids": texts, "again": texts, "mixed": [*texts, 1], "count": 3}
    arrived = pickle.loads(pickling.dumps(inputs))
    assert arrived == inputs
    assert arrived["ids"] is arrived["again"]


def test_a_long_list_of_texts_may_hold_empty_ones_and_nul():
    for texts in (["a\0b", "c"], [""], ["", "😀"]):
        inputs = {"ids": texts * 50_000}
        assert pickle.loads(pickling.dumps(inputs)) == inputs
