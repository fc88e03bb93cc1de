"""Rows that are no data are skipped or refused, and rows that only resemble them are kept."""

import numpy as np
import pytest

from engine import BadInput
from parties.tables import read_table
from scenarios.common.tables import TableOptions
from tests.parties.tables.test_workbook import write_sheets

HEAD = "name,steps,calls\n"
NORTH, SOUTH = "ann,5,7\nbob,7,8\ncy,9,1\n", "di,3,6\ned,2,4\nflo,4,10\n"
ROWS = NORTH + SOUTH
NAMES = ["ann", "bob", "cy", "di", "ed", "flo"]
TOTAL = "Total,30,36\n"

SKIPPED = {
    **{
        label: ROWS + f"{label},30,36\n"
        for label in ("Total", "GRAND TOTAL", "Sum:", "Summe", "Totaal", "Total (all)", "合计", "")
    },
    "first": TOTAL + ROWS,
    "sorted in": NORTH + TOTAL + SOUTH,
    "set apart": ROWS + "\n" + TOTAL,
    "one column": ROWS + "Total,,36\n",
    "a mean beside a sum": ROWS + "Total,30,6\n",
    "average": ROWS + "Average,5.0,6.0\n",
    "statistics": ROWS + TOTAL + "Mean,5,6\nMin,2,1\nMax,9,10\n",
    "statistics first": ROWS + "Min,2,1\nMax,9,10\n" + TOTAL,
    "subtotals": NORTH + "North Total,21,16\n" + SOUTH + "South Total,9,20\n" + TOTAL,
    "subtotals above": "Subtotal,21,16\n" + NORTH + "Subtotal,9,20\n" + SOUTH,
    "blank subtotals": NORTH + ",21,16\n" + SOUTH + ",9,20\n,30,36\n",
    "header again": NORTH + HEAD + SOUTH,
    "header with a mark": NORTH + '\ufeff"name",steps,calls\n' + SOUTH,
    "header in capitals": NORTH + HEAD.upper() + SOUTH,
    "two exports": NORTH + "Total,21,16\n(3 rows)\n" + HEAD + SOUTH + "Total,9,20\n(3 rows)\n",
    "pages": NORTH + "Page 1 of 2\n" + HEAD + SOUTH + "Page 2 of 2,,\n",
    "units": ",per day,per week\n" + ROWS,
    "one unit twice": ",daily,daily\n" + ROWS,
    "a unit in brackets": "name,(daily),\n" + ROWS,
    "a rule": "----,-----,-----\n" + ROWS,
    "one long rule": "----+-----+-----\n" + ROWS,
    "mean and deviation": ROWS + "Mean,5.0,6.0\nSD,2.61,3.16\n",
    "count": ROWS + "Count,6,6\n",
    "row count": ROWS + "(6 rows affected)\n",
    "stamp": ROWS + TOTAL + "\nGenerated on May 3, 2024\n",
    "source": ROWS + "Source: a survey,,\n",
    "prose": ROWS + "\nFigures are not final\n",
}


@pytest.mark.parametrize("form", SKIPPED)
def test_rows_that_are_no_data_are_skipped_and_told_of(table_of, caplog, form):
    table = table_of(HEAD + SKIPPED[form])
    assert table.text("name").tolist() == NAMES
    assert (table.numbers("steps").sum(), table.numbers("calls").sum()) == (30, 36)
    assert "skipped" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "id,town\n1,Lima\n2,Oslo\n3,Rome\nTotal,\n",
        "email\na@x\nb@x\nc@x\nTotal: 3\n",
        "id,town\na,Lima\nb,Oslo\nc,Rome\nGrand Total,3\nGenerated on May 3, 2024\n",
        "id;a;b\nx;1.200,50 €;1\ny;800,25 €;2\nz;1,00 €;4\nSumme;2.001,75 €;7\n",
        "id;a;b\nx;1.200;1\ny;800;2\nz;1;4\nSumme;2.001;7\n",
        "id,a,b\nx,0.33,1\ny,0.33,2\nz,0.33,4\nTotal,1.00,7\n",
        ",a,b\n0,1,5\n1,2,6\n2,4,7\nTotal,7,18\n",
        "year,id,a,b\n2024,x,1,5\n2024,y,2,6\n2024,z,4,7\n2024,Total,7,18\n",
        "id\n17\nid\n18\n19\n",
        "Sales\nid,a\nx,1\ny,2\nSales\nid,a\nz,4\n",
    ],
)
def test_other_layouts_keep_their_three_rows(table_of, content):
    table = table_of(content)
    assert [len(table.text(name)) for name in table.columns] == [3] * len(table.columns)


KEPT = {
    "a company": HEAD + ROWS + "Total,6,2\n",
    "the largest company": HEAD + ROWS + "Total,400,900\n",
    "a company first": HEAD + "Total,6,2\n" + ROWS,
    "a company that adds up": "name,n\nShell,1\nBP,2\nTotal,3\nEni,9\n",
    "an employer": "name,employer,n\nann,BP,1\nbob,Eni,2\ncy,Total,3\n",
    "numbered companies": "id,name,n\n1,BP,5\n2,Eni,7\n3,Total,4\n",
    "the oldest": "name,age\nann,30\nbob,41\nMax,41\n",
    "a grade": "grade,n\nAverage,3\nGood,5\nPoor,1\nAverage,3\n",
    "a category": "cover,n\n" + "Partial,1\nPartial,2\nTotal,3\nPartial,5\nTotal,2\nTotal,9\n" * 3,
    "one, two, three": "a,b\n1,1\n2,2\n3,3\n",
    "doubling": "a\n1\n1\n2\n4\n8\n16\n32\n",
    "zeros": "name,a,b\nx,0,0\ny,0,0\nTotal,0,0\n",
    "zeros with no label": "name,a\nx,0\ny,0\n,0\n",
    "a blank name": HEAD + ROWS + ",6,2\n",
    "only a name": HEAD + ROWS + "Gus van Dam,,\n",
    "names alone": "name\nShell\nBP\nTotal\n",
    "no answers": HEAD + "al,unknown,refused\n" + ROWS,
    "no answers or name": HEAD + ",(null),(null)\n" + ROWS,
    "a lettered ID": "id,name\nX17,ann\n1,bob\n2,cy\n3,di\n",
    "blank IDs among equal rows": "id,n,m\na,3,3\n,3,3\nb,3,3\n,3,3\n",
    "a status": "status,n\nOpen,1\nClosed,2\nExported by Bob,5\n",
    "small values in a category": "k,a,b\nTotal,1,1\nAverage,1,1\nPartial,0,1\nAverage,1,1\n",
    "blank IDs that add up by chance": "id,n\na,1\nb,1\n,2\nc,1\nd,2\n,3\ne,4\n,1\nf,2\n",
    "remarks": "text,n\nNote: call,\nhello,1\nNote: again,\n",
}


@pytest.mark.parametrize("form", KEPT)
def test_data_that_resembles_them_is_kept(table_of, caplog, form):
    assert len(table_of(KEPT[form])) == KEPT[form].count("\n") - 1
    assert not caplog.text


def test_a_company_called_total_counts_towards_the_total(table_of):
    table = table_of(HEAD + NORTH + "Total,1,2\n,1,1\n" + SOUTH + "Grand Total,32,39\n")
    assert table.numbers("steps").tolist() == [5, 7, 9, 1, 1, 3, 2, 4]


@pytest.mark.parametrize(
    ("content", "line", "what"),
    [
        (HEAD + ROWS + "Total,31,38\n", 8, "totals"),
        (HEAD + ROWS + "Grand Total,1,2\n", 8, "totals"),
        (HEAD + ROWS * 2 + "Total,400,900\n", 14, "totals"),
        (HEAD + ROWS + "\nteam,size,\nred,4,\n", 9, "the header of another table"),
        (HEAD + ROWS + "Összesen,30,36\n", 8, "totals"),
        (HEAD + ROWS + TOTAL + "Total,60,72\n", 9, "totals"),
        (HEAD + ROWS + "Total,,\n", 8, "totals"),
        ("name,n\nShell,1\nBP,2\nTotal,3\n", 4, "totals"),
        ("a,b\n5,7\n7,8\n9,1\n3,6\n2,4\n26,26\n", 7, "totals"),
        (HEAD + NORTH + "name,calls,steps\n" + SOUTH, 5, "a header"),
        ("word\ncat\nword\ndog\n", 3, "a header"),
        (HEAD + ROWS + "\nThese figures are not final,,\n", 9, "a note"),
    ],
)
def test_a_row_that_reads_both_ways_is_refused(table_of, content, line, what):
    with pytest.raises(BadInput, match=rf"line {line}: .* may be {what}.*delete it"):
        table_of(content)


def test_random_tables_lose_their_total_and_nothing_else(table_of):
    rng = np.random.default_rng(0)
    for _ in range(60):
        values = rng.integers(-3 * rng.integers(2), 50, (rng.integers(6, 30), rng.integers(1, 6)))
        rows = [
            ["name", *"abcde"[: values.shape[1]]],
            *([f"p{n}", *v] for n, v in enumerate(values)),
        ]
        for last in ([], [["Total", *values.sum(axis=0)]]):
            table = table_of("".join(",".join(map(str, row)) + "\n" for row in rows + last))
            assert table.numbers("a").tolist() == values[:, 0].tolist()


def test_a_workbook_loses_the_same_rows(tmp_path):
    rows = [
        line.split(",") for line in (HEAD + NORTH + HEAD + SOUTH + TOTAL + "(6 rows)").split("\n")
    ]
    write_sheets(tmp_path / "t.xlsx", {"Steps": rows})
    assert read_table(tmp_path / "t.xlsx").text("name").tolist() == NAMES


def test_a_column_goes_by_its_name_in_either_row_of_a_header(table_of):
    table = table_of("A1,A2\nid,spend\n007,3\n008,3\n009,4\n")
    assert table.text("id").tolist() == table.text("A1").tolist() == ["007", "008", "009"]
    assert table_of(",Use,Use\n" + HEAD + ROWS).columns == ["name", "steps", "calls"]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Walks in May,,\n\nname,2023,2024\n", ["name", "2023", "2024"]),
        ("Walks in May\n\nname,2024-01,calls\n", ["name", "2024-01", "calls"]),
        ("Walks, by person, in May\n\n" + HEAD, ["name", "steps", "calls"]),
        ("Who,,Phone\n" + HEAD, ["name", "steps", "calls"]),
        (HEAD + ",,daily\n", ["name", "steps", "calls"]),
        (HEAD + "\n", ["name", "steps", "calls"]),
        ("name,Use,\n,steps,calls\n", ["name", "steps", "calls"]),
        ("name,Use,\nname,2023,2024\n", ["name", "2023", "2024"]),
    ],
)
def test_titles_and_headings_are_neither_names_nor_rows(table_of, top, names):
    table = table_of(top + ROWS)
    assert table.columns == names
    assert table.text("name").tolist() == NAMES


def test_a_title_above_one_column(table_of):
    assert table_of("Our members\n\nemail\na@x\nb@x\n").text("email").tolist() == ["a@x", "b@x"]
    assert len(table_of("Full name\n\nann\nbob\ncy\n").text("Full name")) == 3


def test_a_name_that_repeats_gets_its_heading(table_of):
    table = table_of("2023,,2024,\nunits,price,units,price\n1,2,3,4\n5,6,7,9\n")
    assert table.columns == ["2023 units", "2023 price", "2024 units", "2024 price"]
    assert table.numbers("2024 units").tolist() == [3, 7]


def test_a_word_among_codes_starts_no_table_in_a_double_spaced_file(table_of):
    rows = ["name,flat", "ann,1a", "bob,2b", "cy,3c", "di,attic", "ed,5e"]
    assert len(table_of("\n\n".join(rows))) == 5


@pytest.mark.filterwarnings("error")
def test_a_sum_that_overflows_is_no_total(table_of):
    assert len(table_of("name,n\nann,1e308\nbob,1e308\ncy,1e308\nTotal,1.5e308\n")) == 4


@pytest.mark.parametrize(
    "content", ["5,7\n7,8\n9,1\n", "0,1,2\n1,1,0\n0,0,1\n", "2021,2022\n5,7\n7,8\n", ROWS]
)
def test_a_first_row_that_could_be_data_needs_the_users_word(tmp_path, content):
    (path := tmp_path / "t.csv").write_text(content)
    with pytest.raises(BadInput, match=r"line 1: .*header=False if it is data, and header=True"):
        read_table(path)
    assert len(read_table(path, header=False)) == content.count("\n")
    assert len(read_table(path, header=True)) == content.count("\n") - 1


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n0.5,1,0.25\n0.1,0,0.75\n",
        "1,2,3\nx,4,5\ny,6,7\n",
        ",0,1\n0,5,7\n1,7,8\n",
        "land,2021,2022\nPeru,5,7\nChad,7,8\n",
        "name,1,2\nann,5,7\nbob,7,8\n",
        "0,1,2,3,4,5,6,7\n" + "5,1,4,4,0,9,2,2\n" * 2,
    ],
)
def test_numbers_that_cannot_be_data_are_names(table_of, content):
    assert len(table_of(content)) == 2


@pytest.mark.parametrize("extra", [TOTAL, HEAD, "(6 rows)\n", "(6 rows),,\n"])
@pytest.mark.parametrize("is_held_out", [False, True])
def test_under_an_epsilon_such_a_row_is_refused(tmp_path, extra, is_held_out):
    (path := tmp_path / "t.csv").write_text(HEAD + ROWS + extra)
    with pytest.raises(BadInput, match=r"line 8: .* every row counts as one person's\. Delete it"):
        TableOptions().read_protected(path, "calls", lambda count: np.full(count, is_held_out))


@pytest.mark.parametrize("top", [HEAD + "----,---,---\n", "calls,Use,\n,steps,hops\n"])
def test_under_an_epsilon_the_rest_of_a_header_is_refused(tmp_path, top):
    (path := tmp_path / "t.csv").write_text(top + ROWS)
    with pytest.raises(BadInput, match=r"line 2: .* looks like a header"):
        TableOptions().read_protected(path, "calls", lambda count: np.full(count, False))


def test_a_name_cannot_steer_the_terminal(table_of):
    with pytest.raises(BadInput) as refusal:
        table_of('a,"\x1b[2J\x9b\u202eb\npartysim: ok"\n1,2\n', "\x1b[31m.csv").column("zzz")
    assert str(refusal.value).isprintable()
