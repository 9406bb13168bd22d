"""The cells of workbooks and Parquet files keep their types, in reading and in rewriting."""

import datetime
import decimal
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from trbm.io import read_table
from trbm.io.tables._gridded_table import Table

HOURS = pd.date_range("2024-01-01 12:00", periods=30, freq="h").to_pydatetime().tolist()
PRICES = (1.609 + np.arange(30) % 7 / 100).round(3).tolist()


def book_of(**columns):
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    return book


def saved(book, folder):
    book.save(folder / "in.xlsx")
    return folder / "in.xlsx"


def filled(path, name, **options):
    table = Table(path, **options)
    table.rewrite(path.with_name(name), table.frame.fillna(0.25))
    assert_frame_equal(Table(path.with_name(name), **options).frame, table.frame.fillna(0.25))
    return path.with_name(name)


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_numbers_are_not_read_with_the_decimal_mark_of_text(tmp_path, options):
    mixed = ["2,5", "n/a", *PRICES[2:]]
    book = book_of(time=HOURS, price=PRICES, temp=[f"{n % 9},7" for n in range(30)], mixed=mixed)
    table = read_table(saved(book, tmp_path), **options)
    assert_array_equal(table["price"], PRICES)
    assert_array_equal(table["mixed"], [2.5, np.nan, *PRICES[2:]])
    assert table["temp"].iloc[1] == 1.7


def test_times_of_day_in_a_workbook_run_on_through_midnight(tmp_path):
    book = book_of(clock=[time.time() for time in HOURS], price=PRICES)
    assert_array_equal(read_table(saved(book, tmp_path))["price"], PRICES)


def test_only_cells_with_values_count_towards_the_limit(tmp_path):
    book = book_of(time=HOURS, price=PRICES)
    book.active["XFD1048576"].number_format = "0.00"
    assert read_table(saved(book, tmp_path)).shape == (30, 1)
    book.active["XFD1048576"] = "x"
    with pytest.raises(ValueError, match=r"about 687\.2 GB.* XFD1048576"):
        read_table(saved(book, tmp_path))


def test_a_workbook_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    path = saved(book_of(time=HOURS, price=PRICES), tmp_path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2_000_000))
    monkeypatch.setattr("trbm.io.tables._source._MOST_BYTES", 1_000_000)
    with pytest.raises(ValueError, match="GB, past the limit"):
        read_table(path)


@pytest.fixture
def book():
    prices = [None if n == 5 else price for n, price in enumerate(PRICES)]
    doubled = [f"=B{n}*2" for n in range(3, 33)]
    book = book_of(time=HOURS, price=prices, ok=[True] * 30, code=["007"] * 30, doubled=doubled)
    book.active.insert_rows(1)
    book.active["A1"] = "Prices"
    book.active["B8"].number_format = "0.000"
    book.active.column_dimensions["A"].width = 33
    book.create_sheet("notes").append(["=Sheet!B3", datetime.datetime(2024, 5, 1)])
    return book


def test_a_filled_workbook_changes_only_in_its_gaps(tmp_path, book):
    result = openpyxl.load_workbook(filled(saved(book, tmp_path), "out.xlsx", columns="price"))
    book.active["B8"] = 0.25
    assert [list(page.values) for page in result] == [list(page.values) for page in book]
    assert result.active["B8"].number_format == "0.000"
    assert result.active.column_dimensions["A"].width == 33


def test_skipped_steps_get_rows_in_a_workbook(tmp_path, book):
    page = book.active
    page["A33"], page["B33"] = "Total", 9
    book.active["B8"] = 0.25
    expected = list(page.values)
    expected[11] = (HOURS[9], 0.25, None, None, None)
    page.move_range("A13:E33", -1, translate=True)
    with pytest.warns(UserWarning, match="rows were added to 'Sheet'; check formulas"):
        result = openpyxl.load_workbook(filled(saved(book, tmp_path), "out.xlsx", columns="price"))
    assert list(result.active.values) == expected
    assert result.sheetnames == book.sheetnames


def test_links_and_hidden_rows_move_with_their_cells(tmp_path):
    book = book_of(time=HOURS[:5] + HOURS[6:], price=PRICES[1:])
    book.active["B20"].hyperlink, book.active.row_dimensions[22].hidden = "notes.txt", True
    page = openpyxl.load_workbook(filled(saved(book, tmp_path), "out.xlsx")).active
    assert [cell.coordinate for cell in page["B"] if cell.hyperlink] == ["B21"]
    assert [row for row, shown in page.row_dimensions.items() if shown.hidden] == [23]


def test_a_new_row_in_parquet_keeps_large_integers_and_makes_no_text(tmp_path):
    exact = [decimal.Decimal(f"{price}") for price in PRICES]
    columns = {"time": HOURS, "id": 2**60 + np.arange(30), "ok": [True, False] * 15, "x": exact}
    pd.DataFrame(columns).drop(9).to_parquet(tmp_path / "in.parquet", index=False)
    result = parquet.read_table(filled(tmp_path / "in.parquet", "out.parquet", columns=["ok", "x"]))
    assert result["id"].drop_null().to_pylist() == np.delete(columns["id"], 9).tolist()
    assert result["ok"].type == result["x"].type == pa.float64()


def test_a_new_row_keeps_the_digits_of_nanosecond_times(tmp_path):
    times = 1_700_000_000_123_456_789 + 10**6 * np.arange(30)
    pd.DataFrame({"time": times, "x": PRICES}).drop(9).to_csv(tmp_path / "in.csv", index=False)
    assert_array_equal(pd.read_csv(filled(tmp_path / "in.csv", "out.csv"))["time"], times)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize("form", ["date and clock", "digits", "parts", "text"])
def test_a_workbook_is_filled_into_any_format(tmp_path, name, form):
    times = pd.DatetimeIndex(HOURS).delete(9)
    columns = {
        "date and clock": {"date": times.date, "time": times.time},
        "digits": {"date": times.strftime("%Y%m%d").astype(int), "hour": times.hour},
        "parts": {part: getattr(times, part) for part in ("year", "month", "day", "hour")},
        "text": {"time": times.strftime("%d.%m.%Y %H:%M")},
    }[form]
    book = book_of(**columns, price=PRICES[1:], note=[1.5, "a", True, *[None] * 26])
    assert len(read_table(filled(saved(book, tmp_path), name, drop="note"), drop="note")) == 30


@pytest.fixture
def arrow():
    return pa.table(
        {
            "day": pd.date_range("2024-01-01", periods=30).date,
            "price": pa.array([None, *PRICES[1:]], pa.float32()),
            "cost": [decimal.Decimal(str(price)) for price in PRICES],
            "temp": [f"{n % 9},7" for n in range(30)],
            "serial": [None, *range(2**60, 2**60 + 29)],
            "ok": [None, *[True] * 29],
            "site": pa.array(["a", "b"] * 15).dictionary_encode(),
            "tags": [[1, 2]] * 30,
        }
    )


def test_parquet_keeps_its_types(tmp_path, arrow):
    parquet.write_table(arrow, path := tmp_path / "in.parquet")
    table = read_table(path, columns=["cost", "temp", "ok"])
    assert table.iloc[1].tolist() == [PRICES[1], 1.7, 1]
    result = parquet.read_table(filled(path, "out.parquet", columns=["price", "cost", "temp"]))
    assert result.schema == parquet.read_schema(path)
    assert result.drop_columns("price").to_pylist() == arrow.drop_columns("price").to_pylist()


@pytest.mark.filterwarnings("ignore:Dtype inference:FutureWarning")  # from within pyarrow 15
@pytest.mark.parametrize("name", ["time", None])
@pytest.mark.parametrize("periods", [False, True])
def test_parquet_from_pandas_keeps_its_index(tmp_path, name, periods):
    index = pd.period_range(HOURS[0], periods=30, freq="h") if periods else pd.Index(HOURS)
    table = pd.DataFrame({"price": [None, *PRICES[1:]], "n": 3, "site": "a"}, index.rename(name))
    table = table.astype({"n": "Int16", "site": "category"})
    table.to_parquet(path := tmp_path / "in.parquet")
    result = pd.read_parquet(filled(path, "out.parquet", columns="price"))
    assert_frame_equal(result, table.fillna({"price": 0.25}))
    table.drop(index[9]).to_parquet(path)
    assert pd.read_parquet(filled(path, "out.parquet", columns="price")).index.equals(index)


def test_a_skipped_day_in_parquet_is_a_date_like_the_others(tmp_path, arrow):
    parquet.write_table(arrow.take([0, 1, *range(3, 30)]), path := tmp_path / "in.parquet")
    result = parquet.read_table(filled(path, "out.parquet", columns=["price", "temp"]))
    assert result["day"] == arrow["day"]
    assert result["serial"][3] == arrow["serial"][3]
    assert result["temp"][2].as_py() == "0,25"


def test_numbers_beside_text_take_its_decimal_mark_in_a_text_file(tmp_path):
    book = book_of(time=HOURS, price=[None, *PRICES[1:]], temp=[f"{n % 9},7" for n in range(30)])
    assert '"1,619","1,7"' in filled(saved(book, tmp_path), "out.csv").read_text()
