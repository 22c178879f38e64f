"""Decoding a file in one pass, and detecting its encoding during that pass."""

import codecs
import io
import json
import re
import weakref
from collections.abc import Iterator
from contextlib import ExitStack

from bdi_core.errors import ErrorCode, InputError
from bdi_data import limits
from bdi_data.input_file import BLOCK_BYTES, InputFile, build_corruption_error

_UTF8, _DEFAULT_CODE_PAGE = "utf-8", "cp1252"
_MAX_CONTINUATION_BYTES = 3
_ZEROED_DATA = "\0" * 8  # A failed copy or a crash leaves zeros in place of the data.
_LINE_BREAK = re.compile("[\r\n]")
_XML_CODE_PAGE = re.compile(
    rb"""<\?xml[^>]*encoding=["']((?!utf|iso-8859-1\b)[\w-]+)""", re.IGNORECASE
)
# What Mac Roman and Windows-1250 look like as Windows-1252, and Western text does not.
_OTHER_CODE_PAGE = re.compile(
    r"[a-z][À-ÖØ-ÞŒŠŽŸ]|[A-Z]Õ[a-z]|[ÒÔ][A-Z][a-z ]|[.,!?]Ó(?!\w)| [ÐÑ] "  # Mac Roman punctuation.
    r"|[a-z][³¹¿¥£¼¾º‡‰\u02c6\u2039ƒ][a-z]"  # Symbols in words.
    r"|[a-z]{2}[³¹‡](?!\w)|(?<!\w)[³¹¾‡][a-z]{2}"
    r"|[a-z]ì[a-zíýšž]|[øìù]\w*[íýášž]|[íýášž]\w*[øìù]|[a-z]õ(?!\w)"  # Czech and Hungarian.
)


class TextDecoder:
    """A single-use reader of a file's text.

    Args:
        source: The file.
        encoding: Its encoding, which a byte-order mark overrides. By default it is detected.

    Attributes:
        encoding: The encoding in use. Detection may change it until the file has been read.
    """

    def __init__(self, source: InputFile, encoding: str | None = None) -> None:
        self._source = source
        unicode_encoding = json.detect_encoding(source.head)  # By byte-order mark or zero bytes.
        self.encoding = encoding if encoding and unicode_encoding == _UTF8 else unicode_encoding
        self._needs_detection = not encoding and unicode_encoding == _UTF8
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._line = 1  # The line on which the next block starts.
        self._first_code_page_line: int | None = None
        self._utf8_filter = codecs.getincrementaldecoder(_UTF8)("ignore")

    def read_all(self) -> str:
        """Return the whole text.

        Raises:
            InputError: If the file is corrupt, too large or not valid in its encoding.
        """
        blocks, length, max_length = [], 0, limits.MAX_DOCUMENT_CHARACTERS
        for text in self._decode_blocks():
            blocks.append(text)
            if (length := length + len(text)) > max_length:
                remedy = "Save the posts as CSV or JSON lines, which have no size limit."
                raise limits.build_limit_error(self._source, max_length, "characters", remedy)
        return "".join(blocks)

    def read_lines(self) -> Iterator[str]:
        """Yield the lines with their line breaks, which are CR, LF and CRLF only.

        Raises:
            InputError: If the file is corrupt or not valid in its encoding, or a line is too long.
        """
        partial_line = ""
        for text in self._decode_blocks():
            first_break = _LINE_BREAK.search(text)
            length = len(partial_line) + (first_break.start() if first_break else len(text))
            if length > limits.MAX_LINE_CHARACTERS:
                raise limits.build_long_line_error(self._source, self._line)
            # A final CR may be half of a CRLF, so it waits for the next block.
            if end := max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1:
                # str.splitlines() would also split at separators that can occur inside a post.
                yield from io.StringIO(partial_line + text[:end], newline="")
                partial_line = ""
            partial_line += text[end:]
        yield from io.StringIO(partial_line, newline="")

    def _decode_blocks(self) -> Iterator[str]:
        stack = ExitStack()
        # A caller may stop after the header. If it is in a reference cycle, the garbage collector
        # could otherwise finalize the open file before this generator closes it.
        close_file = weakref.finalize(self, stack.close)
        try:
            stream = stack.enter_context(self._source.open())
            while block := stream.read(BLOCK_BYTES):
                if self._needs_detection and not block[-1:].isascii():
                    block += stream.read(_MAX_CONTINUATION_BYTES)  # Detection needs it whole.
                text = self._decode_block(block)
                yield text
                self._line += _count_line_breaks(text)
            yield self._decode_block(b"")
        finally:
            close_file()

    def _decode_block(self, block: bytes) -> str:
        """Decode the next `block`, which is empty at the end of the file."""
        if self._needs_detection and not block.isascii():
            self._detect_encoding(block)
        if self._first_code_page_line and not self._utf8_filter.decode(block).isascii():
            # The file is UTF-8 after all, and what suggested a code page was a stray byte.
            raise self._build_error(self._first_code_page_line, _UTF8)
        try:
            text = self._decoder.decode(block, final=not block)
        except UnicodeError as error:
            raise self._build_error(self._find_error_line(error), self.encoding) from None
        is_guessed = self._first_code_page_line and self.encoding == _DEFAULT_CODE_PAGE
        if is_guessed and (match := _OTHER_CODE_PAGE.search(text)):
            line = self._line + _count_line_breaks(text[: match.start()])
            raise InputError(
                f"{self._source}, line {line}: the text is not UTF-8, and looks garbled as cp1252. "
                "Set `encoding`, as in `encoding=mac-roman`, `encoding=cp1250` or "
                "`encoding=cp1252`.",
                ErrorCode.INVALID_ENCODING,
                "encoding",
            )
        if _ZEROED_DATA in text:
            raise build_corruption_error(self._source)
        return text

    def _detect_encoding(self, block: bytes) -> None:
        """Choose the encoding from the first non-ASCII `block`. All candidates agree before it."""
        self._needs_detection = False
        # charset_normalizer would read UTF-8 with one stray byte as a code page, and garble it.
        if not block.decode(_UTF8, "ignore").isascii():
            return
        from charset_normalizer import from_bytes  # Slow to import, and rarely needed.

        declaration = _XML_CODE_PAGE.match(self._source.head)
        code_page = declaration[1].decode() if declaration else _DEFAULT_CODE_PAGE
        # Unrestricted, it reads the pound sign in a small Windows-1252 file as a Polish letter.
        if match := from_bytes(block, cp_isolation=[code_page]).best():
            self.encoding = match.encoding
            self._decoder = codecs.getincrementaldecoder(match.encoding)()
            ascii_prefix = re.split(rb"[\x80-\xff]", block, maxsplit=1)[0]
            self._first_code_page_line = self._line + _count_line_breaks(ascii_prefix.decode())

    def _find_error_line(self, error: UnicodeError) -> int:
        if not isinstance(error, UnicodeDecodeError):
            return self._line
        valid_prefix = error.object[: error.start].decode(error.encoding, "ignore")
        return self._line + _count_line_breaks(valid_prefix)

    def _build_error(self, line: int, encoding: str) -> InputError:
        return InputError(
            f"{self._source}, line {line}: a byte is not valid {encoding.removesuffix('-sig')}. "
            "Correct that line or, if the file has another encoding, set `encoding`, as in "
            "`encoding=cp1252`.",
            ErrorCode.INVALID_ENCODING,
            "encoding",
        )


def _count_line_breaks(text: str) -> int:
    return text.count("\n") or text.count("\r")
