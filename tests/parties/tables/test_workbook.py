"""Which sheet of a workbook is read, and cells that show something else than they store."""

import zipfile
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest

from engine import BadInput
from parties.tables import read_table
from parties.tables.cells import read_split_values
from parties.tables.code_format import as_code
from scenarios.common.tables import TableOptions
from scenarios.disclosure.data import shared_columns

ERROR = '<c t="e"><f>1/0</f><v>#DIV/0!</v></c>'
MEMBERS = [["Members"], [], ["ID", "town"], ["a", "Ulm"], ["b", "Bonn"]]


def write_sheets(path, sheets, hidden=(), number_format="0", settings="", merged=()):
    """The least that Office Open XML asks for. A cell that starts with < is written as it is."""

    def cell(value):
        if not isinstance(value, str):
            return f"<c><v>{value}</v></c>"
        return value if value[:1] == "<" else f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    def links(*each):
        body = "".join(
            f'<Relationship Id="r{n}" Type="{kinds}/{kind}" Target="{target}"/>'
            for n, (kind, target) in enumerate(each)
        )
        return f'<Relationships xmlns="{home}/package/2006/relationships">{body}</Relationships>'

    home = "http://schemas.openxmlformats.org"
    kinds, main = f"{home}/officeDocument/2006/relationships", f"{home}/spreadsheetml/2006/main"
    parts = [("worksheet", f"/xl/worksheets/{n}.xml") for n in range(len(sheets))]
    listed = "".join(
        f'<sheet name="{name}" state="{"hidden" if name in hidden else "visible"}" r:id="r{n}"/>'
        for n, name in enumerate(sheets)
    )
    merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("_rels/.rels", links(("officeDocument", "xl/workbook.xml")))
        file.writestr("xl/_rels/workbook.xml.rels", links(*parts, ("styles", "styles.xml")))
        file.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{kinds}"><sheets>{listed}</sheets>{settings}</workbook>',
        )
        file.writestr(
            "xl/styles.xml",
            f'<styleSheet><numFmts><numFmt numFmtId="164" formatCode={quoteattr(number_format)}/>'
            '</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>',
        )
        for n, rows in enumerate(sheets.values()):
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            file.writestr(
                f"xl/worksheets/{n}.xml",
                f'<worksheet xmlns="{main}"><sheetData>{body}</sheetData>'
                f"<mergeCells>{merges}</mergeCells></worksheet>",
            )
    return path


@pytest.fixture
def book(tmp_path):
    return lambda sheets, **options: write_sheets(tmp_path / "t.xlsx", sheets, **options)


def every_other(count):
    return np.arange(count) % 2 == 0


def test_the_first_visible_sheet_with_the_named_columns_is_read(book, caplog):
    sheets = {
        "Old": [["id", "town"], ["z", "Kiel"]],
        "Empty": [],
        "Read me": [["Column", "Meaning"], ["id", "A member"], ["town", "Where they live"]],
        "Members": MEMBERS,
    }
    file = book(sheets, hidden=["Old"])
    [table] = TableOptions().read(file, named=[["id,in another table"], None])
    split, _ = TableOptions().read_protected(file, "town", every_other)
    for each in (table, split.table, read_table(file, ignore=["town"])):
        assert each.text("id").tolist() == ["a", "b"]
    assert not caplog.text
    assert read_table(file).columns == ["Column", "Meaning"]
    assert '"Read me" was read, and not "Members"' in caplog.text


def test_a_merged_cell_counts_in_each_of_its_rows(book):
    rows = [["Members"], [], ["town", "id"], ["Ulm", "a"], ["", "b"], [], ["Bonn", "c"], ["", "d"]]
    file = book({"Members": rows}, merged=["A1:B2", "A4:A6", "Z1:Z999"])
    assert read_table(file).text("town").tolist() == ["Ulm", "Ulm", "Bonn", ""]
    split, _ = TableOptions().read_protected(file, "id", every_other)
    assert split.table.text("town").tolist() == ["Ulm", "Ulm", "Bonn", ""]


def test_one_error_does_not_spare_a_column_from_disclosure(book):
    file = book({"Pay": [["town", "pay"], ["Ulm", 5], ["Bonn", ERROR]]})
    with pytest.raises(BadInput, match=r"B3 has the error.*--ignore"):
        shared_columns(TableOptions().read(file, file))
    assert shared_columns(TableOptions(ignore="pay").read(file, file)) == ["town"]


def test_a_named_sheet_applies_to_the_files_that_are_workbooks(book, tmp_path):
    file = book({"Members": MEMBERS, "Old": [["id"], ["z"]]}, hidden=["Old"])
    (text := tmp_path / "t.csv").write_text("id\nq\n")
    assert [t.text("id")[0] for t in TableOptions(sheet="old").read(file, text)] == ["z", "q"]
    with pytest.raises(BadInput, match=r'no sheet "Membrs", which sheet= names.*"Members"'):
        read_table(file, sheet="Membrs")
    with pytest.raises(BadInput, match=r'every visible sheet is empty.*"Old".*sheet='):
        read_table(book({"Empty": [], "Old": MEMBERS}, hidden=["Old"]))


@pytest.mark.parametrize(
    ("number_format", "number", "shown"),
    [
        ("000000", 4217, "004217"),
        ("000", 4217, "4217"),
        ("00000;@", 0, "00000"),
        (r"000\-00\-0000", 78051120, "078-05-1120"),
        (r"000\.000\.000\-00", 1234567890, "012.345.678-90"),
        ('[Blue]"C;"0000_)', 12, "C;0012"),
        (r"[<=99999]00000;00000\-0000", 2134, "02134"),
        (r"[<=99999]00000;00000\-0000", 21341234, "02134-1234"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 2125550100, "(212) 555-0100"),
        ('00" kg"', 5, "05"),
        ("0000", -5, None),
        *((each, 5, None) for each in ("0.00", "00%", "#,##0", "00E+00", "mm:ss.00", '0" kg"')),
    ],
)
def test_a_code_is_read_as_shown_and_a_quantity_as_stored(number_format, number, shown):
    assert as_code(number, number_format) == shown


def test_a_format_applies_to_its_own_cells(book):
    cells = ['<c r="AB2" s="1"><v>4217</v></c>', '<c r="AB3"><v>983</v></c>']
    rows = [['<c r="AB1" t="inlineStr"><is><t>id</t></is></c>'], *([cell] for cell in cells)]
    table = read_table(book({"S": rows}, number_format="000000"))
    assert table.text("id").tolist() == ["004217", "983"]


@pytest.mark.parametrize(
    ("cell", "settings", "cause"),
    [
        (ERROR, "", 'the error "#DIV/0!"'),
        ("<c><f>A1*2</f></c>", "", "a formula with no stored value"),
        ("<c><f>A1*2</f><v></v></c>", "", "a formula with no stored value"),
        ('<c><f t="shared" si="0"/><v/></c>', "", "a formula with no stored value"),
        ("<c><f>A1*2</f><v>0</v></c>", '<calcPr fullCalcOnLoad="1"/>', "a formula with no stored"),
    ],
)
def test_a_cell_with_no_value_is_refused_if_its_column_is_used(book, cell, settings, cause):
    table = read_table(book({"S": [["id", "x"], ["a", 1], ["b", cell]]}, settings=settings))
    assert table.text("id").tolist() == ["a", "b"]
    with pytest.raises(BadInput, match=f'sheet "S": cell B3 has {cause}.*column "x".*ignore='):
        table.numbers("x")


def test_stored_results_and_missing_values_are_read(book):
    cells = [
        "<c><f>1-1</f><v>0</v></c>",
        '<c t="str"><f>""</f><v></v></c>',
        '<c t="e"><f>NA()</f><v>#N/A</v></c>',
    ]
    table = read_table(book({"S": [["id", "x"], *(["a", cell] for cell in cells)]}))
    np.testing.assert_array_equal(table.numbers("x"), [0, np.nan, np.nan])


@pytest.mark.parametrize("column", ["x", "town"])
def test_an_error_in_a_protected_row_spoils_only_itself(book, column):
    def read(faulty_row):
        rows = [[n, "Ulm"] for n in range(4)]
        rows[faulty_row][column == "town"] = ERROR
        file = book({"S": [["x", "town"], *rows]})
        return read_split_values(TableOptions().read_protected(file, "x", every_other)[0], column)

    assert read(1).is_unread.tolist() == [False, True, False, False]
    with pytest.raises(BadInput, match=r"cell [AB]4 has the error"):
        read(2)
