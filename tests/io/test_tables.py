from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atrophia.errors import InputError
from atrophia.io.dates import dates
from atrophia.io.labels import order_classes, read_label_table
from atrophia.io.names import ScanName
from atrophia.io.tables import numbers, read_table, write_table

CLEAN = "ID,diagnosis,age\n007,CN,71.5\n7,AD,80.25\nZoë,CN,\n"
SCANS = [ScanName("sub-7"), ScanName("zoë"), ScanName("sub-007")]


def table(tmp_path, content, scans=SCANS):
    path = tmp_path / "labels.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_label_table(path, scans)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Memory clinic, 2026\n\n" + CLEAN + ",,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        ' id , Diagnosis ,AGE,\n"007", CN , 71.5,\n7,AD,80.25,\nZoë,cn,N/A,\n',
        ",ID,diagnosis,age\n0,007,CN,71.5\n1,7,AD,80.25\n2,Zoë,CN,\n",
        CLEAN + "007,CN,71.50\n",
        CLEAN.replace("ë", "e\u0308"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, content):
    labels = table(tmp_path, content)
    assert labels.column("diagnosis", "").str.upper().tolist() == ["AD", "CN", "CN"]
    assert labels.column("diagnosis", "").nunique() == 2
    assert labels.covariate("age").fillna(-1).tolist() == [80.25, -1, 71.5]


def test_excel(tmp_path):
    pd.DataFrame({"ID": ["007"], "age": [71.5]}).to_excel(
        tmp_path / "a.xlsx", index=False, startrow=2
    )
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == {"ID": ["007"], "age": ["71.5"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "7,CN,80.25\n", "rows 3 and 5 both describe 7"),
        (CLEAN.replace("80.25", "80,25"), "row 3 has more cells"),
        (CLEAN.replace("ID", "who"), "no ID column"),
        (CLEAN.replace("80.25", "90+") + "8,CN,70\n", 'has "90\\+"'),
        (CLEAN.replace("7,AD", '7,"AD'), "quote"),
        (CLEAN.replace("age", "Age2"), "Pass --covariates Age2"),
        ("", "empty"),
        (b"\x00\x01\xff\xfe\x81" * 9, "not a text table"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, content, [*SCANS, ScanName("8")]).covariate("age")


def test_a_comma_that_could_group_thousands_is_not_guessed():
    with pytest.raises(InputError, match="thousands"):
        numbers(pd.Series(["1,234", "1,500"], name="icv"))
    assert numbers(pd.Series(["1,234", "1,5"])).tolist() == [1.234, 1.5]
    assert numbers(pd.Series(["1.234", "2"])).tolist() == [1.234, 2]


@pytest.mark.parametrize(
    "cells",
    [["1,502.25", "1,611"], ["1.502,25", "1.611"], ["1 502,25", "1 611"], ["1502.25", "1611,0"]],
)
def test_thousands_separators_are_read_where_the_column_settles_them(cells):
    assert numbers(pd.Series(cells)).tolist() == [1502.25, 1611]


def test_a_visit_takes_its_own_row_before_its_persons(tmp_path):
    scans = [ScanName("sub-1", f"ses-{visit}") for visit in ("M00", "M12")] + [
        ScanName("sub-2", "ses-M00")
    ]
    labels = table(tmp_path, "ID,session_id,dx\n1,M12,AD\n1,,MCI\n3,M00,CN\n", scans)
    assert labels.column("dx", "").tolist() == ["MCI", "AD", ""]
    assert labels.unmatched == ("3",)


def test_classes_are_ordered_by_health_and_never_by_alphabet():
    assert order_classes(pd.Series(["AD", "MCI", "", "CN"]), None) == ("CN", "MCI", "AD")
    assert order_classes(pd.Series(["1.0", "0.0"]), ["0", "1"]) == ("0", "1")
    for labels in (["older", "younger"], ["0", "1"], ["CN", "NC", "AD"]):
        with pytest.raises(InputError, match="--classes"):
            order_classes(pd.Series(labels), None)
    with pytest.raises(InputError, match='No scan is labelled "MCI"'):
        order_classes(pd.Series(["CN", "AD"]), ["CN", "MCI"])


@given(st.text('=+-@",;a1', min_size=1).map(lambda text: text + "x"))
def test_written_text_is_no_formula_and_reads_back(tmp_path, text):
    write_table(tmp_path / "a.tsv", pd.DataFrame({"participant_id": [text], "value": [-1.5]}))
    assert pd.read_csv(tmp_path / "a.tsv", sep="\t").participant_id[0][0] not in "=+-@"
    assert read_table(tmp_path / "a.tsv").to_numpy().tolist() == [[text, "-1.5"]]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT09:30:00", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y 9:30", "%d-%b-%y", "%B %d, %Y"]
)
def test_dates_are_read_as_spreadsheets_write_them(tmp_path, form):
    days = {0: date(2020, 3, 4), 2: date(2011, 11, 25)}
    cells = [days[0].strftime(form), "", days[2].strftime(form)]
    assert dates(tmp_path, pd.Series(cells, dtype=object)) == days
    assert dates(tmp_path, pd.Series([""], dtype=object)) == {}


@pytest.mark.parametrize(
    ("cell", "cause"), [("03/04/2020", "day or the month first"), ("43904", "not a date")]
)
def test_a_doubtful_date_is_refused(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        dates(tmp_path, pd.Series([cell], dtype=object))


@given(
    st.lists(
        st.tuples(
            st.text('ab"\t\n nan', min_size=1).filter(lambda text: text[0] != "\t"),
            st.floats(),
            st.integers(-5, 5),
            st.floats(),
            st.floats(width=32),
        ),
        max_size=4,
    ),
    st.integers(1, 5),
)
def test_a_table_is_written_as_pandas_writes_it(tmp_path, rows, width):
    table = pd.DataFrame(rows, columns=["id", "first", "count", "nan", "last"]).iloc[:, -width:]
    write_table(tmp_path / "table.tsv", table)
    assert (tmp_path / "table.tsv").read_bytes().decode() == table.to_csv(
        sep="\t", index=False, na_rep="n/a", float_format="%.10g", lineterminator="\n"
    )
