import pytest
from empath import Empath

from bdi_core.errors import ErrorCode
from bdi_core.preprocessing import extract_words
from bdi_train.lexicons import load_empath_categories, read_nrc_vad
from support.errors import expect_error
from support.samples import TEXTS


def test_empath_matches_reference_package():
    words = extract_words(" ".join(TEXTS[::20]).lower())
    expected = Empath().analyze(" ".join(words), normalize=True)
    lexicon = load_empath_categories()
    fractions = dict(zip(lexicon.categories, lexicon.compute_features(words), strict=True))
    assert len(lexicon.categories) == 194
    assert fractions == pytest.approx(expected)
    assert not lexicon.compute_features([]).any()


@pytest.mark.parametrize(
    "content",
    [
        b"null\t0.25\t0.5\t0.1\nsad\t0.1\t0.3\t0.2\n",
        b"\xef\xbb\xbfWord\tValence\tArousal\tDominance\r\nSad\t.1\t.3\t.2\r\n\r\nnull\t.25\t.5\t.1",
        b"term\tvalence\tarousal\na bit\t0\t0\nnull\t0.25\t0.5\nsad\t0.1\t0.3\n",
        b"My copy;;\nArousal;Word;Valence\n0,5;null;0,25\n0,3;sad;0,1\n;;\n",
        "word,valence,arousal\nnull,0.25,0.5\nsad,0.1,0.3\n".encode("utf-16"),
    ],
    ids=["headerless", "bom-crlf", "multiword-terms", "semicolons", "utf-16"],
)
def test_nrc_vad_file_variants(content, tmp_path):
    path = tmp_path / "vad"
    path.write_bytes(content)
    lexicon = read_nrc_vad(path)
    assert lexicon.words.tolist() == ["null", "sad"]
    assert lexicon.ratings.tolist() == [[0.25, 0.5], [0.1, 0.3]]


@pytest.mark.parametrize("malformed_row", ["glad\t0.9", "glad\tjoy\t1", "glad\tnan\t1"])
def test_malformed_row_reports_line(malformed_row, tmp_path):
    path = tmp_path / "vad"
    path.write_text(f"sad\t0.1\t0.3\n{malformed_row}\n")
    with expect_error(ErrorCode.MALFORMED_RECORD, "nrc_vad", mentions="line 2"):
        read_nrc_vad(path)
