import pytest

from bdi_data.repair import repair_text

TEXT = "I don\u2019t like the “café” 😞"


@pytest.mark.parametrize(
    ("garbled", "expected"),
    [
        (TEXT.encode().decode("latin-1"), TEXT),
        ("can\u2019t".encode().decode("cp1252").encode().decode("cp1252"), "can\u2019t"),
        ("I don #8217;t, AT amp;T", "I don\u2019t, AT&T"),
        ("<3 &quot;it&#39;s&quot; &amp;amp; \ufb01ne\u2019", '<3 "it\'s" & \ufb01ne\u2019'),
        ("One\n\n&amp;#x200B;\n\nTwo", "One\n\n\n\nTwo"),
    ],
)
def test_garbled_text_is_repaired(garbled, expected):
    assert repair_text(garbled) == expected


@pytest.mark.parametrize(
    "text", [TEXT, "room #12; my amp; it", "?a=1&copy=2; R&D;", "\uff21\ufb01 e\u0301\r\n", "NÃO É"]
)
def test_clean_text_is_unchanged(text):
    assert repair_text(text) == text
