from datetime import UTC, datetime

import pytest

from bdi_core.dates import parse_date
from bdi_core.errors import ErrorCode
from bdi_core.preprocessing import PreprocessingSettings, preprocess_history
from bdi_core.schemas import Post, PredictionRequest
from support.errors import expect_error
from support.input_files import DATE_SPELLINGS
from support.samples import MARKER


@pytest.mark.parametrize("text", DATE_SPELLINGS)
def test_post_parses_date_formats(text):
    assert Post(text="", date=text).date == datetime(2021, 3, 24, 18, tzinfo=UTC)


def test_unambiguous_zone_abbreviation():
    assert parse_date("2021-03-04 23:30 PST") == parse_date("2021-03-04 23:30 -0800")


def test_excel_serial_with_decimal_comma():
    assert parse_date("44259,75") == parse_date("2021-03-04 18:00")


@pytest.mark.parametrize("date", ["04/03/2021", "2021", 7, MARKER, [MARKER]])
def test_request_rejects_invalid_date(date):
    with expect_error(ErrorCode.INVALID_REQUEST, mentions="posts[0].date") as raised:
        PredictionRequest.from_posts([{"text": "", "date": date}])
    assert MARKER not in str(raised.value)


def test_history_sorts_by_date():
    posts = [
        Post(text="undated z"),
        Post(text="repeated", date="2021-05-01"),
        Post(text="tie b", date="2021-03-02T10:00"),
        Post(text="tie a", date="2021-03-02T10:00Z"),
        Post(text="east", date="2021-03-02T11:00+02:00"),
        Post(text="repeated", date="2021-01-01"),
        Post(text="undated a"),
    ]
    expected = ["repeated", "east", "tie a", "tie b", "undated z", "undated a"]
    assert preprocess_history(posts, PreprocessingSettings()).get_texts_in_date_order() == expected
