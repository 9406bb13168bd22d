"""A table as people save it gives the same numbers as a clean one, or an error with the cause."""

import numpy as np
import pandas as pd
import pytest

from trbm.io import read_table, write_table

TIMES = pd.date_range("2024-03-12 22:00", periods=30, freq="h")
_rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "temp": _rng.normal(3, 8, 30).round(2),
        "power": _rng.normal(2500, 900, 30).round(1),
        "count": _rng.integers(0, 3000, 30).astype(float),
    },
    index=TIMES.rename("time"),
)
CLEAN.iloc[4, 0] = np.nan
TEXT = CLEAN.to_csv(lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_table(tmp_path / "table.csv", **options)

    return read


def assert_clean(table):
    assert list(table.columns) == list(CLEAN.columns)
    assert table.index.tolist() == TIMES.tolist()
    np.testing.assert_array_equal(table, CLEAN)


def spelled(spell, sep=","):
    return CLEAN.map(spell, na_action="ignore").to_csv(sep=sep)


def timed(**columns):
    return pd.DataFrame(columns).join(CLEAN.reset_index(drop=True)).to_csv(index=False)


SAVED = {
    "semicolons and decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "tabs": CLEAN.to_csv(sep="\t"),
    "bars": CLEAN.to_csv(sep="|"),
    "aligned with spaces": CLEAN.to_csv(date_format="%FT%T", na_rep="NA").replace(",", "   "),
    "byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "all quoted": CLEAN.to_csv(quoting=1),
    "spaces around cells": TEXT.replace(",", " , "),
    "title": "Plant 7, north hall,,\n,,,\n" + TEXT,
    "metadata": "sep=,\nExported,2024-05-01\nRate,100\n\n" + TEXT,
    "a table of metadata": "lat,lon,height,offset,zone\n52.5,13.4,38,0,GMT\n\n" + TEXT,
    "a narrow table of metadata": "lat,lon\n52.5,13.4\n\n" + TEXT,
    "dollars": spelled(lambda x: f"-${-x:,.2f}" if x < 0 else f"${x:,.2f}"),
    "euros": spelled(lambda x: f"{x}\xa0€".replace(".", ","), ";"),
    "per cent": spelled("{}%".format),
    "dots for missing": CLEAN.to_csv(na_rep="."),
    "day of the year": timed(Year=TIMES.year, DoY=TIMES.day_of_year, Hour=TIMES.hour),
    "named by its form": timed(YYYYMMDD=TIMES.strftime("%Y%m%d"), HH=TIMES.hour),
    "Chinese dates": timed(时间=[f"{t.year}年{t.month}月{t.day}日 {t:%H:%M}" for t in TIMES]),
    "group names": ",Inside,,\n" + TEXT,
    "units": f"{HEADER}\nUTC,°C,W,1/h\n{BODY}",
    "empty rows and columns": TEXT.replace("\n", ",,\n").replace("\n", "\n,,,,,\n\n", 3) + ",,\n",
    "NA": CLEAN.to_csv(na_rep="NA"),
    "exponents": spelled("{:.6E}".format),
    "thousands commas": spelled("{:,}".format),
    "thousands points": spelled(lambda x: f"{x:,.10g}".translate({44: 46, 46: 44}), ";"),
    "thousands spaces": spelled(lambda x: f"{x:,}".translate({44: 0xA0, 46: 44}), ";"),
    "typographic minus": spelled(lambda x: str(x).replace("-", "\u2212")),
    "accountant's negatives": spelled(lambda x: f"({-x})" if x < 0 else x),
    "newest first": CLEAN[::-1].to_csv(),
    "shuffled": CLEAN.sample(frac=1, random_state=0).to_csv(),
    "date and time": timed(Date=TIMES.strftime("%d/%m/%Y"), Time=TIMES.strftime("%H.%M.%S")),
    "time and date": timed(Time=TIMES.strftime("%I:%M %p"), Date=TIMES.strftime("%b %d, %Y")),
    "dots in both": timed(Zeit=TIMES.strftime("%H.%M.%S"), Datum=TIMES.strftime("%d.%m.%y")),
    "date and hour": timed(day=TIMES.strftime("%F"), hour=TIMES.hour),
    "compact date and time": timed(date=TIMES.strftime("%Y%m%d"), time=TIMES.strftime("%H%M")),
    "four columns": timed(Year=TIMES.year, Month=TIMES.month, Day=TIMES.day, Hour=TIMES.hour),
    "serial days": timed(time=(TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
    "24:00": TEXT.replace("2024-03-13 00:00", "2024-03-12 24:00"),
} | {
    spelling: CLEAN.to_csv(date_format=spelling)
    for spelling in (
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %H:%M",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d%H",
        "%Y%m%dT%H%M%S",
    )
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_saved_forms_give_the_same_table(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".parquet"])
def test_written_tables_read_back_exactly(tmp_path, suffix):
    table = (CLEAN / 7).rename(columns={"temp": "=1+1"})
    write_table(tmp_path / f"t{suffix}", table)
    pd.testing.assert_frame_equal(
        read_table(tmp_path / f"t{suffix}"), table, check_freq=False, check_exact=True
    )
    assert [path.name for path in tmp_path.iterdir()] == [f"t{suffix}"]


def test_formulas_stay_text(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"=a()": [-1.5], "@b": ["-c()"], "d": ["-2"]}))
    assert (tmp_path / "t.csv").read_text().split() == ["'=a(),'@b,d", "-1.5,'-c(),-2"]


QUARTERS = pd.date_range("2015-01-01", periods=30, freq="QS")


@pytest.mark.parametrize(
    "columns",
    [
        {"year": QUARTERS.year, "qtr": QUARTERS.quarter},
        {"year": QUARTERS.year, "quarter": [f"Q{n}" for n in QUARTERS.quarter]},
        {"period": [f"{t.year} Q{t.quarter}" for t in QUARTERS]},
        {"period": [f"Q{t.quarter} {t.year}" for t in QUARTERS]},
        {"period": QUARTERS.strftime("%YM%m")},
        {"": QUARTERS},
    ],
)
def test_periods_as_statistical_offices_write_them(read, columns):
    table = read(timed(**columns))
    assert table.index.tolist() == QUARTERS.tolist()
    assert table.index.name in ("period", "time")
    np.testing.assert_array_equal(table, CLEAN)


def test_a_header_may_end_in_the_same_mark_as_every_row(read):
    assert_clean(read(TEXT.replace("\n", ",eor\n"), drop="eor"))


def test_skipped_steps_become_missing_frames(read):
    table = read(CLEAN.drop(TIMES[7:10]).to_csv())
    assert table.index.tolist() == TIMES.tolist()
    assert np.flatnonzero(table["power"].isna()).tolist() == [7, 8, 9]


def test_offsets_carry_local_time_through_a_change_of_the_clocks(read):
    times = pd.date_range("2024-10-26 12:00", periods=30, freq="h", tz="Europe/Rome")
    for spelling in ("%Y-%m-%d %H:%M%z", "%d/%m/%Y %H:%M %z"):
        assert read(timed(time=times.strftime(spelling))).index.tolist() == times.tolist()


def test_times_of_day_run_on_through_midnight(read):
    table = read("clock,x\n23:59:58,5\n23:59:59,3\n00:00:01,4\n00:00:02,8\n")
    np.testing.assert_array_equal(table["x"], [5, 3, np.nan, 4, 8])


@pytest.mark.parametrize("name", ["t", "Time (s)", "frame", "No"])
def test_numbers_tell_the_time_too(read, name):
    table = read(f"{name},x\n1,5\n2,3\n3,1\n5,4\n")
    assert table.index.tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(table, [[5], [3], [1], [np.nan], [4]])


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("T,RH\n20,1\n18,2\n21,3\n", ["T", "RH"], [[20, 1], [18, 2], [21, 3]]),
        ("1.5,2\n3,4\n", ["0", "1"], [[1.5, 2], [3, 4]]),
        ("0,1,2\n5,4,3\n", ["0", "1", "2"], [[5, 4, 3]]),
        ("time,400,410\n0,5,6\n1,7,8\n", ["400", "410"], [[5, 6], [7, 8]]),
        ("# a b\n1 2\n3 4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("x\n1,5\n2,25\n", ["x"], [[1.5], [2.25]]),
        ("load\nkW\n1,739.5\n2,004.25\n", ["load"], [[1739.5], [2004.25]]),
        ("x\n1 739.5\n2 004.25\n", ["x"], [[1739.5], [2004.25]]),
        ("Plant report\n\nload (kW)\n26.5\n24.5\n", ["load (kW)"], [[26.5], [24.5]]),
        ("x,y,day\n-,-,\n5,1,2024-01-01\n3,2,2024-01-02\n", ["x", "y"], [[5, 1], [3, 2]]),
        ("a b\n1,5 2,5\n3,5 4,25\n", ["a", "b"], [[1.5, 2.5], [3.5, 4.25]]),
        ("a, b\n1, NA\n3, 4\n5, NA\n", ["a", "b"], [[1, np.nan], [3, 4], [5, np.nan]]),
        ("Site,Rome\n\na,b\n1.5,2\n", ["a", "b"], [[1.5, 2]]),
        ("a,b\n\nmV,kPa\n1.5,2\n", ["a", "b"], [[1.5, 2]]),
        ("x,x\n1,2\n", ["x", "x.1"], [[1, 2]]),
        ("a,b\n#N/A,#N/A\n-,-\n1.5,2\n", ["a", "b"], [[np.nan] * 2] * 2 + [[1.5, 2]]),
        ("a,b\n1.5,2\n-nan,-1.#IND\n3.5,1\n", ["a", "b"], [[1.5, 2], [np.nan] * 2, [3.5, 1]]),
        ("a,b\nmV,kPa\n1.5,2\n", ["a", "b"], [[1.5, 2]]),
        ("id,b\n,-\n0,2\n1,5\n2,3\n", ["b"], [[2], [5], [3]]),
        ("a,b\n-,-\n-,-\n1.5,2\n", ["a", "b"], [[np.nan] * 2] * 2 + [[1.5, 2]]),
        ("t,b\n-,-\n0,2\n1,5\n2,3\n", ["b"], [[2], [5], [3]]),
        ('"a","b"\n"1",7.5,2\n"2",4.5,3\n"3",1.5,0\n', ["a", "b"], [[7.5, 2], [4.5, 3], [1.5, 0]]),
        ("1,2,3\n" + "0,1,0\n" * 3, ["1", "2", "3"], [[0, 1, 0]] * 3),
        ("1,2,3\n" + "0.5,1.5,0.5\n" * 3, ["1", "2", "3"], [[0.5, 1.5, 0.5]] * 3),
        ("1,2,3\n4,5,6\n", ["0", "1", "2"], [[1, 2, 3], [4, 5, 6]]),
        ("17,3,9\n0,1,0\n1,1,0\n", ["17", "3", "9"], [[0, 1, 0], [1, 1, 0]]),
        (",101,7\n2024-01-01,3,4\n2024-01-02,5,6\n", ["101", "7"], [[3, 4], [5, 6]]),
        ("# run 5\n1.5,2\n3.5,4\n", ["0", "1"], [[1.5, 2], [3.5, 4]]),
        ("month,x\nNov-23,5\nDec-23,3\nFeb-24,4\n", ["x"], [[5], [3], [np.nan], [4]]),
        ("What,Value\nMonth,x\n2024-01,5\n2024-02,3\n", ["x"], [[5], [3]]),
        ("no,day,x\n-,,-\n1,2024-01-01,5\n3,2024-01-02,3\n", ["no", "x"], [[1, 5], [3, 3]]),
        ("0,0\n0.5,1.5\n", ["0", "1"], [[0, 0], [0.5, 1.5]]),
        ("door,x\nTrue,2\nfalse,3\n", ["door", "x"], [[1, 2], [0, 3]]),
        ("a,b\nNA,NA\n,NA\n1,2\n", ["a", "b"], [[np.nan] * 2] * 2 + [[1, 2]]),
    ],
)
def test_small_tables(read, text, columns, values):
    table = read(text)
    assert list(table.columns) == columns
    np.testing.assert_array_equal(table, values)


def test_columns_that_are_left_out_are_named(read):
    text = timed(No=range(1, 31), time=TIMES, wind=["NW", "cv"] * 15, spare=[None] * 30)
    with pytest.warns(UserWarning, match=r"'No' \(counts rows\), 'wind' \(text\), 'spare' \(empty"):
        assert_clean(read(text))
    assert_clean(read(text, drop=["no", "wind", "spare"]))
    assert list(read(text, columns=["Count", "No"]).columns) == ["Count", "No"]
    assert list(read(text, columns=iter(["count"]))) == ["count"]


def test_a_total_is_not_a_frame(read):
    with pytest.warns(UserWarning, match="row 32, a summary"):
        assert_clean(read(TEXT + "Total,1,2,3\n"))
    assert len(read("x,note\n1,ok\n3,ok\n2,ok\n7,total loss\n", drop="note")) == 4


@pytest.mark.parametrize(
    "end", ["\nSource: the plant\nNote: provisional, see p. 3\n", "# end,,,\n", "2024-03-1"]
)
def test_nor_is_a_note_or_a_row_that_was_cut_off(read, end):
    with pytest.warns(UserWarning, match="left out row 3.*a note"):
        assert_clean(read(TEXT + end))


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("counts", [range(30), np.delete(range(700, 731), 9)], ids=["all", "gap"])
def test_a_row_counter_is_known_by_its_values(read, place, order, counts):
    table = CLEAN.reset_index()
    table.insert(place, "lfd", counts)
    with pytest.warns(UserWarning, match=r"'lfd' \(counts rows\)"):
        assert_clean(read(table[::order].to_csv(index=False)))


@pytest.mark.parametrize(
    "columns",
    [
        {"time": TIMES, "ramp": range(30)},
        {"time": TIMES, "x": CLEAN["power"].to_numpy(), "meter": range(0, 60, 2)},
        {"x": CLEAN["power"].to_numpy(), "cycles left": range(30, 0, -1)},
    ],
)
def test_a_ramp_alone_a_meter_and_a_countdown_are_data(read, columns):
    table = pd.DataFrame(columns)
    expected = table.drop(columns="time", errors="ignore")
    np.testing.assert_array_equal(read(table.to_csv(index=False)), expected)


@pytest.mark.parametrize(("mark", "other"), [",.", ".,"])
@pytest.mark.parametrize("last", ["950", "1_950"])
def test_a_decimal_mark_that_also_parts_thousands_is_not_guessed(read, mark, other, last):
    rows = ["2_5;1_365;7_250", "2_5;950;7_250"] + [f"2_5;{last};7_250"] * 40
    text = "\n".join(["a;b;c", *rows]).replace("_", mark)
    with pytest.raises(ValueError, match=r"row 2, column 'b'.* thousands; give decimal"):
        read(text)
    assert read(text, decimal=other).iloc[0].tolist() == [2.5, 1365, 7250]
    assert read(text, decimal=mark).iloc[0].tolist() == [2.5, 1.365, 7.25]
    assert read(text, missing=950).iloc[0].tolist() == [2.5, 1.365, 7.25]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("label", ["North", "Rome, IT", "a;b", "a|b"])
@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
@pytest.mark.parametrize("order", [1, -1])
def test_marks_within_cells_are_no_separators(read, separator, label, marks, order):
    values = CLEAN["power"] * 1000 + 0.25
    cells = values.map(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", marks)))
    table = pd.DataFrame({"a": label, "b": label, "c": label, "power": cells}).reset_index()
    table = read(table.iloc[:, ::order].to_csv(sep=separator, index=False), drop=["a", "b", "c"])
    assert table.index.tolist() == TIMES.tolist()
    np.testing.assert_allclose(table["power"], values, rtol=1e-12)


def test_a_decimal_comma_far_from_the_end_makes_points_part_thousands(read):
    table = read("a\tb\n2,5\t1.365\n" + "3\t950\n4\t1.020\n" * 20)
    assert table[:3].to_numpy().tolist() == [[2.5, 1365], [3, 950], [4, 1020]]


def test_three_decimals_follow_the_other_columns(read):
    table = read("a;b;c\n2,5;1,365;0\n3;230,000;1,250\n1,5;2,100;0\n", decimal=".")
    assert table.to_numpy().tolist() == [[2.5, 1.365, 0], [3, 230, 1.25], [1.5, 2.1, 0]]


@pytest.mark.parametrize("dash", ["-", "--"])
def test_a_lone_row_of_dashes_is_units_or_a_missing_frame(read, dash):
    text = f"a,b\n{dash},{dash}\n1.5,2\n2.5,7\n"
    with pytest.raises(ValueError, match=f"give 2 as skip, or '{dash}' as missing"):
        read(text)
    np.testing.assert_array_equal(read(text, skip=2)["b"], [2, 7])
    np.testing.assert_array_equal(read(text, missing=dash)["b"], [np.nan, 2, 7])


def test_empty_rows_with_no_time_to_explain_them(read):
    with pytest.warns(UserWarning, match="skipped 1 empty rows, from row 3"):
        assert len(read("a,b\n4,2\n,\n3,4\n")) == 2
    assert read("a,b\n4,2\n,\n3,4\n", missing="")["a"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("marker", [-200, "-200", [-200.0, "ERR"]])
def test_missing_markers(read, marker):
    assert_clean(read(CLEAN.to_csv(sep=";", decimal=",", na_rep="-200,0"), missing=marker))


def test_a_likely_marker_is_pointed_out(read):
    with pytest.warns(UserWarning, match="-999 in 'temp' looks like a missing marker"):
        assert read(CLEAN.to_csv(na_rep="-999")).iloc[4, 0] == -999


def test_ambiguity_is_settled_by_the_file_or_an_option(read):
    hours = pd.date_range("2024-03-01", periods=30, freq="h")
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    for times in (hours, months):
        for spelling in ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"):
            assert read(timed(time=times.strftime(spelling))).index.tolist() == times.tolist()
    days = "day,x\n01/03/2024,5\n02/03/2024,3\n"
    assert read(days, dayfirst=True).index[1] == pd.Timestamp("2024-03-02")
    assert read(days, dayfirst=False).index[1] == pd.Timestamp("2024-02-03")
    assert read("a;b\n1,234;2\n", decimal=",").iloc[0, 0] == 1.234
    assert read("a;b\n1,234;2\n", decimal=".").iloc[0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.to_csv(na_rep="broken"), "row 6, column 'temp': 'broken' is not a number"),
        ("a,b\noops,2\n1,3\n2,4\n", "row 2, column 'a': 'oops'"),
        ("1,oops\n1,3\n2,4\n", "row 1, column '1': 'oops'"),
        ("a,b\n5%,2\n0.05,3\n0.07,4\n", "row 2, column 'a': '5%' is not a number"),
        (TEXT + "Checked,by,the,plant\n", "row 32, .* skip its row"),
        ("t,x\n03/09/2020 10:00,5\n03/09/2020 10:01,3\n", "month first; give dayfirst"),
        (
            "time,x\n" + "".join(f"{y}.{m:02},{m}\n" for y in (1990, 1991) for m in range(1, 13)),
            "give time_format",
        ),
        ("\0\1\2" * 200, "not a table of text"),
        ("a,b\n1,2\n3,4\n".encode("utf-16-le").decode(), "give its encoding"),
        ("a,b\n1,1e999\n", "row 2, column 'b': 'inf' is not a number"),
        (TEXT + BODY, "rows 2 and 32 .* same time.* group"),
        (TEXT.replace("2024-03-13 02:00:00", ""), "row 6, column 'time': '' is not a date"),
        (TEXT.replace("2024-03-13 02", "2042-03-13 02"), "rows 31 and 6 .* time steps apart"),
        (TEXT.replace("13 02:00:00", "13 02:00:00Z"), "row 2, .* time zone"),
        (TEXT + TEXT, "row 32, column 'time': 'time'"),
        ("day,x\n01/03/2024,5\n02/03/2024,3\n", "day or its month first; give dayfirst"),
        ("a;b\n1,234;2\n", "'1,234' could hold decimals or thousands"),
        ("a;b\n1.234;2\n950;3\n", "'1.234' could hold decimals or thousands"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2 has 4 cells, but there are 2 columns"),
        ('a,b,note\n1,2,x\n3,4,"y\n5,6,z\n7,8,z\n', "row 3 opens a quotation mark"),
        ("a,b\nERR,FAIL\n1,3\n2,4\n", "row 2, column 'a': 'ERR' .* skip its row"),
        ("a,b\n#DIV/0!,#DIV/0!\n1,3\n2,4\n", "row 2, column 'a': '#DIV/0!'"),
        ("oops,2\n1,3\n2,4\n", "row 1, column '0': 'oops'"),
        ("400,410,420,430\n7,1,9,4\n3,8,2,2\n", "row 1 could hold names or data; give header"),
        ("1,2,3\n17,15,16\n9,12,10\n", "row 1 could hold names or data"),
        ('"\n', "no rows"),
        ("a,b\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("separator", ", \t")
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("label", ["{}", "row{}"])
@pytest.mark.parametrize("time", ["%F %T", "%FT%T"])
def test_r_gives_its_row_names_no_heading(read, separator, quote, label, time):
    header, *rows = CLEAN.to_csv(sep="|", date_format=time, na_rep="NA").splitlines()
    rows = [f"{quote}{label.format(n)}{quote}|{row}" for n, row in enumerate(rows, 1)]
    text = "\n".join([header, *rows]).replace("|", separator)
    assert_clean(read(text, columns=CLEAN.columns))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("address", ["Mill Lane 1\nLeeds", "Mill Lane 1,\r\nLeeds\r\n\r\nUK"])
def test_every_row_may_have_line_breaks_in_a_quoted_cell(read, separator, place, address):
    table = CLEAN.copy()
    table.insert(place, "address", address)
    assert_clean(read(table.to_csv(sep=separator), drop="address"))


def test_a_short_header_shifts_no_name(read):
    assert_clean(read(CLEAN.to_csv(na_rep="NA").replace(",", " ")))
    assert_clean(read(TEXT.removeprefix("time,")))
    assert read('"t","x"\n"1",0,7\n"2",0.5,3\n"3",1,4\n', columns="x")["x"].tolist() == [7, 3, 4]
    for text in ("t,x\n1,7,2\n2,3,5\n3,4,1\n", TEXT.replace(",count", "")):
        with pytest.raises(ValueError, match=r"row 2 has . cells, but there are . columns"):
            read(text)
