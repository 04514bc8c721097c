import csv
import io
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from tuning._base.files import write_csv


def written(*row):
    file = io.StringIO(newline="")
    write_csv(file, row, [row])
    return file.getvalue()


def test_numbers_stay_numbers_and_text_stays_text():
    header, row = csv.reader(io.StringIO(written(-1.5, -3, 1e-13, None, "a-b", "-3", "=1+1", " @x", "a,b")))
    assert header == row == ["-1.5", "-3", "1e-13", "", "a-b", "'-3", "'=1+1", "' @x", "a,b"]


@settings(derandomize=True, deadline=None)
@given(st.text('=+-@ \t\r\n;,"a1', max_size=8))
def test_no_cell_starts_a_formula_under_any_usual_separator(text):
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(written(text, text), newline=""), delimiter=separator):
            assert not any(re.match(r"\s*[-=+@]", cell) for cell in row)
