"""eRisk XML: one file per subject.

The files are not well-formed: posts contain bare & and <, which XML parsers reject or, in their
recovery modes, silently delete. A scanner therefore reads the fixed layout directly.
"""

import html
import re
from contextlib import suppress
from functools import cache
from html.entities import html5

from bdi_core.errors import ErrorCode, InputError
from bdi_data import limits
from bdi_data.cells import parse_subject_id
from bdi_data.input_file import InputFile
from bdi_data.subject_file import RawPost, SubjectFile
from bdi_data.tables import build_record_error
from bdi_data.text import decode_head, read_text

_IGNORED_MARKUP = re.compile(r"(?:\s|<\?[^>]*>|<!--[^>]*-->)*+")
_START_TAG = re.compile(r"<([A-Za-z][\w:.-]*+)(?:\s[^<>]*?)?(/?)>")
_CDATA_OR_ENTITY = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|&#?\w{1,10};", re.DOTALL)


def guess_xml_subject(source: InputFile) -> str:
    """Return the ID in the head of `source`, even if it is malformed, or else its file name."""
    with suppress(InputError):
        if match := re.search(r"<ID>([^<]*)</ID>", decode_head(source), re.IGNORECASE):
            return parse_subject_id(match[1], source)
    return source.decompressed_path.stem


def read_erisk_xml(source: InputFile, encoding: str | None) -> SubjectFile:
    """Return the subject and posts in `source`, decoded with `encoding`.

    Raises:
        InputError: If the file is truncated or malformed, or has a DOCTYPE declaration.
    """
    scanner = _Scanner(source, encoding)
    if scanner.is_at_declaration():
        raise limits.build_doctype_error(scanner.format_location())
    if scanner.read_start_tag() != ("individual", False):
        raise scanner.build_error("expected <INDIVIDUAL> as the root element")
    subjects: list[str] = []
    posts: list[RawPost] = []
    while not scanner.accept_end_tag("individual"):
        name, is_self_closing = scanner.read_start_tag()
        if name == "writing":
            line, fields = scanner.get_line(), {} if is_self_closing else _read_writing(scanner)
            posts.append(
                RawPost(line, fields.get("title", ""), fields.get("text", ""), fields.get("date"))
            )
        elif name == "id" and not is_self_closing:
            subjects.append(scanner.read_content(name))
        else:
            raise scanner.build_error("expected a non-empty <ID> or a <WRITING>")
    if not scanner.is_at_end():
        raise scanner.build_error("expected the end of the file after </INDIVIDUAL>")
    if len(subjects) != 1 or not subjects[0]:
        message = f"{source}: expected exactly one <ID> with the subject ID."
        raise InputError(message, ErrorCode.INVALID_SUBJECT)
    return SubjectFile(parse_subject_id(subjects[0], source), posts)


def _read_writing(scanner: _Scanner) -> dict[str, str]:
    fields: dict[str, str] = {}
    while not scanner.accept_end_tag("writing"):
        name, is_self_closing = scanner.read_start_tag()
        if name in fields or name == "writing":
            raise scanner.build_error("a </WRITING> is missing before this tag")
        fields[name] = "" if is_self_closing else scanner.read_content(name)
    if not fields.keys() & {"text", "title"}:
        raise scanner.build_error("this <WRITING> has neither <TITLE> nor <TEXT>")
    return fields


class _Scanner:
    def __init__(self, source: InputFile, encoding: str | None) -> None:
        self._source = source
        self._text = read_text(source, encoding)
        self._line, self._counted_position = 1, 0
        self._advance_to(0)

    def get_line(self) -> int:
        self._line += self._text.count("\n", self._counted_position, self._position)
        self._counted_position = self._position
        return self._line

    def format_location(self) -> str:
        return f"{self._source}, line {self.get_line()}"

    def is_at_end(self) -> bool:
        return self._position == len(self._text)

    def is_at_declaration(self) -> bool:
        return self._text.startswith(("<!DOCTYPE", "<!doctype", "<!ENTITY"), self._position)

    def read_start_tag(self) -> tuple[str, bool]:
        """Return the next tag's lower-case name, and whether it is self-closing."""
        tag = _START_TAG.match(self._text, self._position)
        if tag is None:
            problem = "the file is truncated" if self.is_at_end() else "expected a start tag"
            raise self.build_error(problem)
        self._content_start = tag.end()
        self._advance_to(tag.end())
        return tag[1].lower(), bool(tag[2])

    def accept_end_tag(self, name: str) -> bool:
        """Consume the end tag of `name` if it is next, and return whether it was."""
        tag = _compile_end_tag(name).match(self._text, self._position)
        if tag:
            self._advance_to(tag.end())
        return tag is not None

    def read_content(self, name: str) -> str:
        """Return the unescaped text up to the end tag of `name`, and consume that tag."""
        start = self._content_start
        tag = _compile_end_tag(name).search(self._text, start)
        if not tag or _compile_end_tag("writing").search(self._text, start, tag.start()):
            raise self.build_error("this tag is not closed, so the file is corrupt or truncated")
        self._advance_to(tag.end())
        return _CDATA_OR_ENTITY.sub(_unescape_match, self._text[start : tag.start()]).strip()

    def build_error(self, problem: str) -> InputError:
        return build_record_error(self.format_location(), f"{problem}. Correct it or copy it again")

    def _advance_to(self, position: int) -> None:
        ignored = _IGNORED_MARKUP.match(self._text, position)
        self._position = ignored.end() if ignored else position


@cache
def _compile_end_tag(name: str) -> re.Pattern[str]:
    return re.compile(rf"</{re.escape(name)}\s*>", re.IGNORECASE)


def _unescape_match(match: re.Match[str]) -> str:
    """Decode an entity or CDATA section. An unknown or unterminated one is literal text."""
    if match[1] is not None:
        return match[1] if match[0].endswith("]]>") else match[0]
    return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])
