import io
import random
import zipfile
from decimal import Decimal

import openpyxl
import pytest

import topscv_sim as ts
from topscv_sim.formats import workbook
from topscv_sim.formats.table import column_key, read_table

ROWS = [["op", "fps", "latency_ms"], ["crop", 491.5, 2.031], ["crop", 80, 12.125]]
CLEAN = (["crop", "crop"], [Decimal("2.031"), Decimal("12.125")])


def xlsx(sheets, change=lambda book: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, sheet=None):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = {"op", "fps", "latencyms"}
        table = read_table(
            tmp_path / "t", ts.ArgumentError, lambda name: column_key(name) in wanted, sheet
        )
        times = table.numbers(table.column(table.index("latency_ms")), "a time")
        return [op for _, op in table.column(table.index("op"))], [time for time, _ in times]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOP,FPS,Latency (ms),note\r\ncrop,491.5,2.031,a\r\n,,,\r\ncrop,80,12.125,\r\n",
        "2025 results\n\nop;fps;latency_ms\ncrop;491,5;2,031\ncrop;80;12,125\n",
        "op;fps;latency_ms\ncrop;491.5;2.031\ncrop;80;12.125\n",
        "Bench; run 2; idle\nA; B\nop\tfps\tlatencyMs\ncrop\t491,5\t2,031\ncrop\t80\t12,125\n",
        "op,latency_ms,tags\ncrop,2.031,a;b\ncrop,12.125,a;c\n",
    ],
)
def test_text_in_any_form_gives_the_same_values(read, text):
    assert read(text) == CLEAN


def test_a_mark_that_no_column_shows_is_not_guessed(read):
    with pytest.raises(ts.Error, match="row 2: '2,031' may have a decimal mark"):
        read("op;latency_ms\ncrop;2,031\ncrop;12,125\n")


def test_a_workbook_gives_the_sheet_with_the_header(read):
    moved = [["Timings"], [], *([None, *row] for row in ROWS)]
    assert read(xlsx({"notes": [["op", "what it does"]], "data": moved, "empty": []})) == CLEAN


def test_two_tables_in_a_workbook_need_a_name_unless_one_is_hidden(read):
    sheets = {"old": ROWS[:2], "New": ROWS}
    with pytest.raises(ts.Error, match="any of the sheets 'old', 'New'"):
        read(xlsx(sheets))
    assert read(xlsx(sheets), "new") == CLEAN
    assert read(xlsx(sheets, lambda book: setattr(book["old"], "sheet_state", "hidden"))) == CLEAN


def test_a_merged_cell_fills_its_rows(read):
    assert read(xlsx({"a": ROWS}, lambda book: book["a"].merge_cells("A2:A3"))) == CLEAN


def test_a_workbooks_rows_keep_their_numbers(read):
    with pytest.raises(ts.Error, match="row 5: 'n/a' is not a time"):
        read(xlsx({"a": [*ROWS, [], ["crop", 1, "n/a"]]}))


def test_workbooks_past_the_limits_are_refused(read, monkeypatch):
    file = io.BytesIO(xlsx({"a": ROWS}))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/filler.xml", bytes(workbook.MAX_UNPACKED_BYTES))
    with pytest.raises(ts.Error, match="unpacks to more than the limit of 32 MiB"):
        read(file.getvalue())
    monkeypatch.setattr(workbook, "MAX_CELLS", 8)
    with pytest.raises(ts.Error, match="limit of 8 cells"):
        read(xlsx({"a": ROWS}))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\xd0\xcf\x11\xe0 and so on", "old xls"), (b"PK\x03\x04 cut", "not a readable xlsx")],
)
def test_other_binary_files_are_named(read, content, message):
    with pytest.raises(ts.Error, match=message):
        read(content)


def test_a_damaged_workbook_gives_values_or_an_error_of_ours(read):
    clean, accepted = zipfile.ZipFile(io.BytesIO(xlsx({"a": ROWS}))), 0
    for seed in range(80):
        rng, file = random.Random(seed), io.BytesIO()
        victim = rng.choice([*clean.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
        with zipfile.ZipFile(file, "w") as archive:
            for name in clean.namelist():
                data = bytearray(clean.read(name))
                if name == victim:
                    data[rng.randrange(len(data))] = rng.choice(b'019AZ<>" \0')
                archive.writestr(name, bytes(data))
        try:
            ops, times = read(file.getvalue())
        except ts.Error:
            continue
        accepted += 1
        assert len(ops) == len(times), seed
    assert 5 < accepted < 80
