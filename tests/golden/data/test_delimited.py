"""One small table, as people and spreadsheets save it."""

import gzip
import unicodedata

import numpy as np
import pytest

HEADER = "length,größe,kind\n"
BODY = "5.1,1400.5,café\n-4.9,1200,café\n6.25,30,green tea\n0.5,7.75,green tea\n"
CLEAN = HEADER + BODY
X = [[5.1, 1400.5], [-4.9, 1200], [6.25, 30], [0.5, 7.75]]
Y = ["café", "café", "green tea", "green tea"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace("green tea", '"green tea"').replace(",", " \t  ")

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": SPACED,
    "indented": "  " + SPACED.replace("\n", " \n  "),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "decimal commas": GERMAN,
    "decimal commas between tabs": GERMAN.replace(";", "\t"),
    "decimal commas between spaces": SPACED.replace(".", ","),
    "thousands points": GERMAN.replace("1400", "1.400").replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1400", "1\u00a0400"),
    "thousands commas": CLEAN.replace("1400.5", '"1,400.5"').replace("1200", '"1,200"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponent": CLEAN.replace("1200", "1.2E+03"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n") + ",,\n,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + BODY.replace("\n", ",\n"),
    "title": "Drinks, measured\n\n" + CLEAN.replace(",", ";"),
    "padded title": "Drinks,,\n,,\n" + CLEAN,
    "export details": "Exported by,Lab 3\nRows,4\n\n" + CLEAN,
    "group names": "size,,answer\n" + CLEAN,
    "units": HEADER + "cm,ml,\n" + BODY,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "savetxt": "# " + CLEAN + "# the end\n",
    "savetxt with spaces": "# " + SPACED,
    "macOS accents": unicodedata.normalize("NFD", CLEAN),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("form", SAME)
def test_gives_the_clean_result(read, form):
    table = read(SAME[form])
    assert (table.X.tolist(), table.y.tolist()) == (X, Y)
    assert (table.feature_names, table.label_name) == (("length", "größe"), "kind")


def test_says_what_it_read(read):
    table = read(CLEAN)
    assert table.describe() == (
        "mes données.txt: 4 rows, 2 features, label column 'kind', 2 classes (café, green tea)"
    )
    assert table.notes == ()


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "skipped 1 row above the table"),
        ("units", "skipped row 2"),
        ("windows", "Windows-1252"),
        ("decimal commas", "decimal comma"),
    ],
)
def test_says_what_it_assumed(read, form, note):
    (said,) = read(SAME[form]).notes
    assert note in said


@pytest.mark.parametrize("title", ["", "Drinks\n"])
def test_no_header(read, title):
    table = read(title + BODY)
    assert (table.X.tolist(), table.y.tolist()) == (X, Y)
    assert table.feature_names == ("column 1", "column 2")


def test_a_first_row_with_gaps_is_data(read):
    assert len(read(",,,a\n1,2,3,a\n4,5,7,b\n2,2,2,b\n")) == 4


def test_a_table_of_text_alone(read):
    body = "low,red,yes\nhigh,blue,no\nlow,blue,yes\n"
    assert len(read(body)) == len(read("price,colour,buy\n" + body)) == 3


@pytest.mark.parametrize("header", ["0,1,2,3,4", "400,415,500,620,class", "0,1,2,3,label"])
def test_names_that_are_numbers(read, header):
    table = read(header + "\n" + "0.5,1,7,3,0\n0.25,4,2,9,1\n" * 2)
    assert (len(table), table.label_name) == (4, header.split(",")[-1])


@pytest.mark.parametrize(
    ("content", "flag", "options", "first"),
    [
        ("a;b\n1,234;x\n5,678;y\n", "`decimal", {"decimal": ","}, [1.234]),
        ("a;b\n1,234;x\n5,678;y\n", "`decimal", {"decimal": "."}, [1234]),
        ("0,1,2\n5,3,0\n4,4,1\n7,1,1\n", "`header=True`", {"header": True}, [5, 3]),
        ("0,1,2\n5,3,0\n4,4,1\n7,1,1\n", "`header=False`", {"header": False}, [0, 1]),
        ("2020,x,b\n1,7,p\n3,2,q\n5,5,q\n", "`header=True`", {"header": True}, [1, 7]),
        ("a/b\n1/x\n2/y\n", "`separator`", {"separator": "/"}, [1]),
        ("a,b\n1,x\n2,y\n".encode("utf-16-le"), "`encoding`", {"encoding": "utf-16-le"}, [1]),
        ("a,b\n1,、\n2,y\n".encode("shift_jis"), "`encoding`", {"encoding": "shift_jis"}, [1]),
    ],
)
def test_ambiguity_names_the_flag_that_settles_it(read, refusal, content, flag, options, first):
    assert flag in refusal(content)
    assert read(content, **options).X[0].tolist() == first


def test_skip_rows(read):
    assert read("1,2,3\n4,5,6\n" + CLEAN, skip_rows=2).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("6.25", "oops"), "row 4, column 'length': 'oops' is not a number"),
        ("Title\n\n" + CLEAN.replace("30", "#DIV/0!"), "row 6, column 'größe': '#DIV/0!'"),
        (CLEAN.replace("5.1", "oops"), "row 2, column 'length': 'oops'"),
        (BODY.replace("5.1", "oops"), "row 1, column 1: 'oops'"),
        ("x,y\noops,a\n1,b\n2,a\n", "row 2, column 'x': 'oops'"),
        (CLEAN.replace("30", "inf"), "'inf' is not a number"),
        (CLEAN.replace("30", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace("30", "3_0"), "'3_0' is not a number"),
        (GERMAN.replace("6,25", "6.25"), "'6.25' is not a number; the file's decimal mark"),
        (CLEAN + "7,8", "row 6 has 2 cells where the table has 3"),
        (CLEAN.replace("6.25", "6,25"), "row 4 has 4 cells where the table has 3"),
        ("a,b\n" + BODY, "row 1 names 2 columns"),
        (CLEAN.replace("30,", '30,"'), "row 4: a quote is never closed"),
        (CLEAN + "1,2,\n", "row 6, column 'kind': the label is missing"),
        (HEADER, "no rows of data"),
        (" \n", "the file is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip file is truncated"),
        ('[{"a": 1}]', "this is JSON"),
        (b"\xd0\xcf\x11\xe0\0\0", "an .xls"),
    ],
)
def test_refuses_by_place_and_cause(refusal, content, message):
    assert message in refusal(content)


def test_numbers_survive_to_the_last_bit(read):
    values = np.random.default_rng(0).normal(size=(300, 2)) * [1e-200, 1e200]
    rows = "".join(f"{a!r},{b!r},{i % 2}\n" for i, (a, b) in enumerate(values.tolist()))
    assert np.array_equal(read(rows).X, values)


@pytest.mark.parametrize("word", ["€", "™", "№", "É", "µm", "温度", "Привет"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_odd_letter_among_digits_keeps_its_encoding(read, word, encoding):
    table = read(f"a,{word},kind\n1,0.25,x\n7,0.75,y\n".encode(encoding))
    assert (table.feature_names, table.notes) == (("a", word), ())


def test_rows_are_numbered_past_a_cell_of_two_lines(read, refusal):
    content = 'x,kind\n1.5,"hot\ntea"\n\n2.5,milk\n'
    assert read(content).y.tolist() == ["hot\ntea", "milk"]
    assert read(content + '3,"soup\n"\n').y[-1] == "soup"
    assert "row 6, column 'x'" in refusal(content + "oops,milk\n")
    assert "row 6 has 1 cell " in refusal(content + '"3,milk"\n')


def test_a_slip_far_below_the_first_rows_is_found(read, refusal):
    content = HEADER + 100 * BODY
    assert read(content + "1,2,café,,\n,,\n" + HEADER + "?,3,café\n").X.shape == (402, 2)
    assert "row 402 has 2 cells" in refusal(content + "1,café\n" + BODY)
    assert "row 402, column 'größe': '5%'" in refusal(content + "1,5%,café\n")


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("rows", ["1,2\n3,4,5,a\n", "3,4,5,a\n1,2\n", '1,2\n3,4,"a,b"\n'])
def test_a_spare_separator_does_not_hide_a_short_row(refusal, separator, rows):
    content = "x,y,kind\n" + "1.5,2,a\n2.5,3,b\n" * 150 + rows
    assert "row 302 has " in refusal(content.replace(",", separator))


def test_a_line_without_end_is_refused(refusal):
    assert "a line is longer than the limit of 1,000,000" in refusal(CLEAN + "1," * 500_001)


def test_a_separator_beyond_ascii(read):
    assert read(CLEAN.replace(",", "¦"), separator="¦").X.tolist() == X
