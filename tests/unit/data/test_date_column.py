from datetime import UTC, datetime, time
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi_core.errors import ErrorCode
from bdi_data import read_histories
from support.errors import expect_error
from support.input_files import DATE_SPELLINGS, write_file
from support.samples import MARKER

TIMESTAMP = datetime(2021, 3, 24, 18, tzinfo=UTC)


def read_dates(directory, *cells, header="date", **options):
    rows = "".join(f"a\tHi\t{cell}\n" for cell in cells)
    path = write_file(directory / "posts.tsv", f"subject\ttext\t{header}\n{rows}")
    return [post.date for post in read_histories(path, **options)["a"]]


@pytest.mark.parametrize("cell", DATE_SPELLINGS)
def test_date_formats_and_missing_values(cell, tmp_path):
    assert read_dates(tmp_path, cell, "", "NA", "?") == [TIMESTAMP, None, None, None]


@given(
    st.lists(st.datetimes(datetime(2002, 1, 1), datetime(2037, 1, 1)), max_size=4),
    st.sampled_from(
        ["%d/%m/%Y %X", "%m/%d/%Y %X", "%Y.%m.%d %X", "%d-%b-%y %X", "%m/%d/%y %I:%M:%S %p", "%c"]
    ),
)
def test_unambiguous_date_resolves_order(tmp_path_factory, dates, date_format):
    expected = [value.replace(microsecond=0, tzinfo=UTC) for value in [*dates, TIMESTAMP]]
    cells = [value.strftime(date_format) for value in expected]
    assert read_dates(tmp_path_factory.mktemp("dates"), *cells) == expected


@pytest.mark.parametrize("cell", ["04/03/2021", "18:00 04/03/2021", "04 03 2021", "4.3.21"])
def test_ambiguous_order_requires_option(cell, tmp_path):
    with expect_error(ErrorCode.AMBIGUOUS_DATE, "date_order", mentions="line 2"):
        read_dates(tmp_path, cell)
    assert read_dates(tmp_path, cell, date_order="day-first")[0].month == 3
    assert read_dates(tmp_path, cell, "03/24/2021")[0].month == 4
    assert read_dates(tmp_path, cell, date_column="none") == [None]


def test_conflicting_orders_are_rejected(tmp_path):
    mentions = ["line 4:", "line 2", "day-first"]
    with expect_error(ErrorCode.AMBIGUOUS_DATE, "date_order", mentions=mentions):
        read_dates(tmp_path, "03/25/2021", "04/03/2021", "24/03/2021")


@pytest.mark.parametrize("cell", ["21-03-24 18:00", "21/03/24 18:00", "21.03.24 18:00"])
def test_two_digit_year_first(tmp_path, cell):
    with expect_error(ErrorCode.AMBIGUOUS_DATE, mentions=["day-first", "year-first"]):
        read_dates(tmp_path, cell)
    assert read_dates(tmp_path, cell, date_order="year-first") == [TIMESTAMP]


@pytest.mark.parametrize("cell", ["March 2021", "18:30", "31/02/2021", "2021", "210324", MARKER])
def test_invalid_date_reports_line(cell, tmp_path):
    with expect_error(ErrorCode.INVALID_DATE, mentions="line 3") as raised:
        read_dates(tmp_path, "24/03/2021", cell)
    assert MARKER not in str(raised.value)


def test_date_and_time_columns_combine(tmp_path):
    assert read_dates(tmp_path, "2021-03-24\t18:00", header="Date\tTime") == [TIMESTAMP]
    dates = read_dates(tmp_path, "NA\tNA", "\t18:00", "2021-03-24\tNA", header="date\ttime")
    assert dates == [None, None, TIMESTAMP.replace(hour=0)]


def test_date_column_resolves_ambiguity(tmp_path):
    cells, header = f"2020-01-01\t{TIMESTAMP}", "date\ttimestamp"
    with expect_error(ErrorCode.AMBIGUOUS_COLUMN, "date_column"):
        read_dates(tmp_path, cells, header=header)
    assert read_dates(tmp_path, cells, header=header, date_column="Timestamp") == [TIMESTAMP]


@pytest.mark.parametrize(
    "columns",
    [
        {"date": [pd.Timestamp(TIMESTAMP).tz_convert("Asia/Tokyo")]},
        {"date": [TIMESTAMP.date()], "time": [time(18)]},
        {"date": [pd.Timestamp("2021-03-24")], "time": [time(18)]},
    ],
)
def test_typed_dates_skip_parser(tmp_path, columns):
    frame = pd.DataFrame({"user": ["a"], "text": ["Hi"], **columns})
    frame.to_parquet(tmp_path / "a.parquet")
    with mock.patch("bdi_data.date_column.parse_date", side_effect=AssertionError):
        for source in (frame, tmp_path):
            (post,) = read_histories(source)["a"]
            assert (post.date, type(post.date)) == (TIMESTAMP, datetime)
