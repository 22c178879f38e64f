import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bdi_handlers.evidence.sentences import split_sentences

MAX_LENGTH = 320
FRAGMENTS = [
    *("I can't sleep", "sad", "Dr", "e.g", "3", "é", "😭", "👩‍👩‍👧", "x" * 200),
    *(" ", "\u00a0", "\t", "\n", "\r\n", ".", "!", "?", "…", ",", ";", '"', ")", "*"),
]


def extract_sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


def extract_letters(text):
    return [*filter(str.isalpha, text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["I can't sleep.", "Why not?", "No idea!"],
        ["Dr. Lee saw me at 9 a.m. on Monday, e.g. about 2.5 mg.", "It helped."],
        ['He said "go away."', "(I did.)", "*Really.*", "Then I slept"],
        ["So tired...", "What now?!", "Nothing…", "Fine"],
        ["😭😭 I cry 👩‍👩‍👧 daily.", "Ça va très mal."],
        ["see example.com for more"],
    ],
)
@pytest.mark.parametrize("separator", [" ", "  \t", "\n\n", "\r\n"])
def test_offsets_slice_each_sentence(expected, separator):
    assert extract_sentences(separator + separator.join(expected) + separator) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I gave up.Then I slept", ["I gave up.", "Then I slept"]),
        ("A heading\nThe body", ["A heading", "The body"]),
        ("I have not\nslept well", ["I have not\nslept well"]),
        ("", []),
        ("123 ... 😭 !!", []),
    ],
)
def test_irregular_boundaries_are_found(text, expected):
    assert extract_sentences(text) == expected


@pytest.mark.parametrize("marker", [">", "> ", "  >> ", "&gt; "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_quoted_lines_are_skipped(marker, line_end):
    lines = [f"{marker}I want to die. Truly.", "please get help.", f"{marker}no", "I mean 2 > 1."]
    assert extract_sentences(line_end.join(lines)) == ["please get help.", "I mean 2 > 1."]


@pytest.mark.parametrize("emoticon", [">_<", ">.<", ">:("])
def test_emoticon_is_not_quotation(emoticon):
    [sentence] = extract_sentences(f"{emoticon} I hate myself so much")
    assert sentence.endswith("I hate myself so much")


@pytest.mark.parametrize("clause", ["and then i cried", "and then i cried,", "and then i cried;"])
def test_run_on_splits_between_words(clause):
    text = " ".join([clause] * 100)
    chunks = extract_sentences(text)
    assert " ".join(chunks) == text
    assert max(map(len, chunks)) <= MAX_LENGTH
    assert clause[-1].isalpha() or all(chunk.endswith(clause) for chunk in chunks)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_spans_cover_every_letter(text):
    offsets = [offset for span in split_sentences(text) for offset in span]
    assert offsets == sorted(offsets)
    assert all(0 <= offset <= len(text) for offset in offsets)
    sentences = extract_sentences(text)
    assert extract_letters("".join(sentences)) == extract_letters(text)
    for sentence in sentences:
        assert sentence == sentence.strip()
        assert extract_letters(sentence)
        assert len(sentence) <= MAX_LENGTH


# At this length a quadratic scan takes hours, so it fails by the suite's timeout.
@pytest.mark.parametrize("unit", ["a", " ", ".", "\n", "\na", '."""""""', "Dr. ", "A sentence. "])
def test_longest_post_takes_linear_time(unit):
    text = (unit * (1_000_000 // len(unit)))[:-3] + "end"
    *_, (start, end) = split_sentences(text)
    assert end == len(text)
    assert end - start <= MAX_LENGTH
