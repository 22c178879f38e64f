import pytest

from bdi_core.errors import ErrorCode
from bdi_train.spanemo.emotions import read_emotions
from support.errors import expect_error

SEMEVAL_LABELS = (
    *("anger", "anticipation", "disgust", "fear", "joy", "love", "optimism", "pessimism"),
    *("sadness", "surprise", "trust"),
)
SEMEVAL_HEADER = "\t".join(["ID", "Tweet", *SEMEVAL_LABELS])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "emotions.tsv"


def test_semeval_preserves_unescaped_quotes(path):
    path.write_text(f'{SEMEVAL_HEADER}\r\n1\t"Great, rain\t' + "\t".join("10000001000") + "\r\n")
    dataset = read_emotions(path, "ekman")
    assert dataset.labels == SEMEVAL_LABELS
    assert dataset.examples == [('"Great, rain', {"anger", "pessimism"})]


@pytest.mark.parametrize(
    ("label_set", "expected"),
    [("all", {"admiration", "remorse", "neutral"}), ("ekman", {"joy", "sadness", "neutral"})],
)
def test_goemotions_label_sets(label_set, expected, path):
    path.write_text('"A ""fine"" day"\t0,24,27\tx\n')
    assert read_emotions(path, label_set).examples == [('A "fine" day', expected)]


@pytest.mark.parametrize("malformed_row", ["Fine\t28", "Fine\t-1", '"Fine\t1'])
def test_malformed_row_reports_line(malformed_row, path):
    path.write_text(f'Fine\t0\tx\n{malformed_row}\ty\nFine"\t0\tz\n')
    with expect_error(ErrorCode.MALFORMED_RECORD, mentions="line 2"):
        read_emotions(path, "all")


def test_header_only_file_is_rejected(path):
    path.write_text(f"{SEMEVAL_HEADER}\n")
    with expect_error(ErrorCode.EMPTY_INPUT, mentions=path.name):
        read_emotions(path, "ekman")
