"""Repairing the mojibake and HTML entities that other tools leave in text."""

import codecs
import re

_EMPTY_PARAGRAPH = re.compile(r"&(?:amp;)*#(?:x200B|8203);", re.IGNORECASE)  # Reddit's markup.
# eRisk replaces an entity's ampersand with a space. "Room #12;" and "my amp; it" must not match.
_ENTITY_WITHOUT_AMPERSAND = re.compile(
    r"(?:^| )(#(?:x200B|8\d{3}|12\d{4})|quot|nbsp|(?:#\d{2,4}|amp|lt|gt)(?=;\w)|(?<=  )amp);"
)
# Python's repr of encoded text, as many tweepy scripts save it, and R's escape on Windows.
_BYTES_LITERAL = re.compile(r"""b(['"])((?:(?!\1)[ -\[\]-~]|\\[\\'"nrt]|\\x[0-9a-f]{2})*+)\1""")
_R_ESCAPE = re.compile(r"<U\+(?!D[89A-F])([0-9A-F]{4}|000[1-9A-F][0-9A-F]{4})>")
# ftfy takes ten times as long as reading a post, so it gets only text that it could change.
_ENTITY = re.compile(r"&#?\w+;")
_POSSIBLE_MOJIBAKE = re.compile(r"[^\0-\x7f](?:[^\0-\x7f]|(?<=[\x80-\x9f\xc2\xc3]))")


def repair_text(text: str) -> str:
    """Return `text` with mojibake, entities and escapes decoded, and everything else unchanged."""
    if literal := _BYTES_LITERAL.fullmatch(text):
        text = (
            codecs.decode(literal[2], "unicode_escape").encode("latin-1").decode(errors="replace")
        )
    if "<U+" in text:
        text = _R_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    has_entity = False
    if ";" in text:
        text = _EMPTY_PARAGRAPH.sub("", _ENTITY_WITHOUT_AMPERSAND.sub(r"&\1;", text))
        has_entity = bool(_ENTITY.search(text))
    if not has_entity and (text.isascii() or not _POSSIBLE_MOJIBAKE.search(text)):
        return text
    import ftfy  # Slow to import, and rarely needed.

    config = ftfy.TextFixerConfig(
        unescape_html=True,
        remove_terminal_escapes=False,
        fix_latin_ligatures=False,
        fix_character_width=False,
        uncurl_quotes=False,
        fix_line_breaks=False,
        fix_surrogates=False,
        remove_control_chars=False,
        normalization=None,
        explain=False,
    )
    return ftfy.fix_text(text, config)
