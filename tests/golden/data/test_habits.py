"""What spreadsheets, R, pandas and Weka do to a table, and two files that differ in spelling."""

import io

import numpy as np
import pandas as pd
import pytest

from ginisvm.data.scaling import fit_inputs

PETS = "length (cm),coat,tame,kind\n40,red,True,Cat\n90,Grey,False,Dog\n50,red,False,Cat\n"


def column(cells):
    return "x;kind\n" + "".join(f"{cell};{'ab'[i % 2]}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.5%", "-50%", "200%"], [0.125, -0.5, 2]),
        (["12,5\u00a0%", "50 %", ""], [0.125, 0.5, np.nan]),
        (["$1,200.50", "-$3.00", "$ -4"], [1200.5, -3, -4]),
        (["1.200,50 €", "3 €", "-0,25 €"], [1200.5, 3, -0.25]),
        (["1.5", "<NA>", "n.a.", "\\N"], [1.5, np.nan, np.nan, np.nan]),
        (["1.250", "2.500", "3.125"], [1.25, 2.5, 3.125]),
        (["1.250", "950", "0.125"], [1.25, 950, 0.125]),
    ],
)
def test_cells_as_a_spreadsheet_shows_them(read, cells, values):
    np.testing.assert_array_equal(read(column(cells)).X[:, 0], values)


@pytest.mark.parametrize("cells", [["5%", "6%", "7"], ["$5", "$6", "€7"], ["5", "6", "7%"]])
def test_a_cell_with_another_sign_than_its_column_is_refused(refusal, cells):
    message = refusal(column(cells))
    assert "row 4, column 'x'" in message and "another % or currency sign" in message


def test_a_point_that_may_group_thousands_is_not_guessed_at(read, refusal):
    content = column(["950", "1.050", "12.000"])
    assert "the point in '1.050' may mark decimals or thousands" in refusal(content)
    assert read(content, decimal=",").X[:, 0].tolist() == [950, 1050, 12000]


@pytest.mark.parametrize(
    "form",
    ["%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%Y/%m/%d", "%b %d, %Y", "%Y-%m-%dT%H:%M", "%I:%M %p"],
)
def test_dates_are_not_taken_for_categories(refusal, form):
    days = pd.date_range("2024-01-01", periods=12, freq="25h").repeat(2).strftime(form)
    assert "holds dates or times; give `drop='x'`" in refusal(column(days))


def test_wekas_quotes_are_removed_but_apostrophes_stay(read):
    table = read("x,'cup size',kind\n1.5,2,'tea, hot'\n2.5,3,'Al\\'s'\n3.5,4,milk\n")
    assert table.feature_names == ("x", "cup size")
    assert table.y.tolist() == ["tea, hot", "Al's", "milk"]
    assert read("x,kind\n1.5,'s Gravenhage\n2.5,5'\n").y.tolist() == ["'s Gravenhage", "5'"]


@pytest.mark.parametrize("content", [PETS, "coat,kind\nred,Cat\ngrey,Dog\nred,Cat\n"])
def test_files_joined_end_to_end(read, content):
    table = read(2 * content)
    assert table.y.tolist() == ["Cat", "Dog", "Cat"] * 2
    assert "skipped the header where it stands again, in row 5" in table.notes


def test_an_index_behind_a_sheets_margin_is_an_id(read):
    book = io.BytesIO()
    pd.read_csv(io.StringIO(PETS)).to_excel(book, startrow=2, startcol=1)
    assert read(book.getvalue()).feature_names == ("length (cm)", "coat", "tame")


def test_a_label_in_full_width_letters_is_pointed_out(read):
    assert "holds 'tea' and 'ｔｅａ'" in read("x,kind\n1.5,tea\n2.5,ｔｅａ\n").notes[0]


def test_a_label_that_may_be_a_gap_is_pointed_out(read):
    assert read("x,kind\n1.5,a\n2.5,NA\n3.5,b\n").notes[0].startswith("the label NA counts as")


@pytest.mark.parametrize(
    "content",
    [
        "KIND,Tame,Coat,Length (cm)\ncat,TRUE,Red,40\nDOG,FALSE,grey,90\n",
        "length..cm.,coat,tame,kind\n40,red,true,Cat.\n90,Grey,false,Dog.\n",
        "length_cm;coat;tame;kind\n40,0;red;True;Cat\n90,0;Grey;False;Dog\n",
    ],
)
def test_another_spelling_of_the_same_rows(read, content):
    model = read(PETS)
    table, steps = read(content, model=model), fit_inputs(model)
    assert steps(table.X).tolist() == steps(model.X[:2]).tolist()
    assert table.y.tolist() == ["Cat", "Dog"]


def test_spellings_that_training_kept_apart_stay_apart(read, refusal):
    model = read("x+,x-,code,kind\n1,2,Aa,p\n3,4,aA,q\n5,6,1,p\n", text=("code",))
    table = read("x-,x+,code\n2,1,aA\n2,1,AA\n2,1,1.0\n", model=model)
    assert fit_inputs(model)(table.X)[:, 2:].tolist() == [[-1, -1, 1], [-1, -1, -1], [1, -1, -1]]
    assert "column 'x-' is missing" in refusal("x+,code\n1,Aa\n", model=model)


def test_labels_of_another_kind_do_not_stop_a_prediction(read):
    table = read(PETS, model=read(PETS.replace("Cat", "0").replace("Dog", "1")))
    assert table.y is None
    assert "holds Cat, Dog, where the model has 0, 1" in table.notes[0]


def test_another_unit_is_pointed_out(read):
    model = read(PETS)
    assert read(PETS.replace("90", "900"), model=model).notes == ()
    [note] = read(PETS.replace("0,", "00,"), model=model).notes
    assert note.startswith("most values of length (cm) lie outside the training range")
