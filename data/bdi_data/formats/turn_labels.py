"""Locating the speaker labels of a chat or transcript, in the layouts that common tools export."""

import re
from enum import Enum, auto

from bdi_data.diary_headings import is_diary_heading

_DATE = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}|(?:\w{3,9}\.? \d\d?|\d\d? \w{3,9}),? \d{4}"
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d+){0,2}(?:[^\S\n]?[APap]\.?[^\S\n]?[Mm]\b\.?)?+"
_GAP = r"[^\S\n]++"
_TIMESTAMP = (
    rf"[\[(]?(?:(?P<day>{_DATE})\.?,?{_GAP}(?:at )?)?(?P<time>{_TIME})"
    rf"(?:, (?P<trailing_day>{_DATE}))?[\])]?"
)
_PREFIX = rf"{_TIMESTAMP}:?{_GAP}(?:[-\u2013]{_GAP})?"
_PHONE_NUMBER = r"\+[\d ()-]{6,20}"
_SHORT_NAME = rf"{_PHONE_NUMBER}|(?:~{_GAP})?[^\s:]{{1,40}}(?: [^\s:]{{1,40}}){{0,3}}?"
_NAME = rf"(?P<name>{_SHORT_NAME})"
_CONTACT_NAME = rf"(?P<name>{_SHORT_NAME}|(?<=[-\]] )[A-Z][^:\n]{{1,50}}?)"  # Any, in WhatsApp.
# Where no punctuation marks a label, only capitals distinguish a name from a short sentence.
_CAPITALIZED_WORD = r"[^\W_a-z][\w'\u2019-]{0,40}"
_PROPER_NAME = rf"(?P<name>(?!\d){_CAPITALIZED_WORD}(?: {_CAPITALIZED_WORD}){{0,3}})"
_CUE_TIMING = r"(?:[\da-f/-]++\n)?[\d:.,]+ --> [\d:.,]+.*"
_DATE_LINE = rf"(?:{_DATE}),? {_TIME}"
_CAPTURED_DATE_LINE = rf"(?P<day>{_DATE}),? (?P<time>{_TIME})$"
_LABEL_END = rf"(?: ?:(?:\*\*)?(?:{_GAP}|$)|>{_GAP}|\t+)"

# A chat's system message has a date and no name.
_DATED_LABEL = re.compile(rf"^{_PREFIX}(?:<?{_CONTACT_NAME}{_LABEL_END})?", re.MULTILINE)
_INLINE_LABEL = re.compile(
    rf"^(?!{_CUE_TIMING})(?:{_PREFIX}|\d+\.?{_GAP})?(?:<|\*\*)?"
    rf"{_NAME}(?:\*\*)?(?: [\[(]{_TIME}[\])])?{_LABEL_END}",
    re.MULTILINE,
)
_PUNCTUATED_LABELS = (
    rf"^{_PREFIX}From{_GAP}{_NAME}(?:{_GAP}[Tt]o [^:\n]+)? ?:",  # Zoom chat.
    rf"^\[{_NAME}\] {_TIME}$",  # Zoom captions.
    # Telegram, Discord, Rev and Otter.
    rf"^{_NAME}(?<!,)(?:,? (?=[\[(])| \u2014 |[^\S\n]{{2,}}+){_TIMESTAMP}:?$",
    r"^<v (?P<name>[^<>\n]+)>",  # WebVTT.
    rf"^{_CUE_TIMING}\n{_PROPER_NAME}$(?=\n.)",  # Teams.
)
_BARE_LABELS = (
    rf"^{_PROPER_NAME} {_TIME}$",  # Otter, with whitespace collapsed.
    rf"^{_PREFIX}{_PROPER_NAME}$",  # Word and Discord.
    # Messenger, in which the date precedes or follows the text.
    rf"^{_PROPER_NAME}\n{_CAPTURED_DATE_LINE}(?=\n.)",
    rf"(?:\A|^{_DATE_LINE}\n++){_PROPER_NAME}$(?=\n(?:.*+\n){{1,50}}?{_CAPTURED_DATE_LINE})",
    r"^(?P<name>(?i:speaker|interviewer|interviewee|participant|respondent) ?\d*)$",
)
_SENTENCE_START = re.compile(r".* (?:is|was|are|were|said|says|asked|like|thought|this)")
_MARKUP = re.compile(
    rf"^(?:{_CUE_TIMING}|{_DATE_LINE}|Transcribed by https://otter\.ai)$"
    r"|</v>|<This message was edited>",
    re.MULTILINE,
)


class LabelLayout(Enum):
    """How a text marks its speakers, which determines how likely it is to be a dialogue."""

    EXPORT = auto()  # A timestamp and punctuation, as only a tool writes them.
    BARE = auto()  # A capitalized name on its own line, which could also be a title.
    INLINE = auto()  # "Name: text", which prose can also contain.


def find_labels(text: str) -> tuple[list[re.Match[str]], LabelLayout]:
    """Return the labels in `text`, whose lines are stripped, in the layout that has the most.

    The group `name` of a label is the speaker, or None for a chat's system message.
    """
    dated_labels = [label for label in _DATED_LABEL.finditer(text) if get_label_date(label)]
    candidates = [
        (labels, layout)
        for layout, patterns in (
            (LabelLayout.EXPORT, _PUNCTUATED_LABELS),
            (LabelLayout.BARE, _BARE_LABELS),
        )
        for pattern in patterns
        if len(labels := list(re.finditer(pattern, text, re.MULTILINE))) > 1
    ]
    if any(label["name"] for label in dated_labels):
        candidates.append((dated_labels, LabelLayout.EXPORT))
    else:
        labels = [label for label in _INLINE_LABEL.finditer(text) if _is_name(label["name"])]
        candidates.append((labels, LabelLayout.INLINE))
    return max(candidates, key=lambda candidate: len(candidate[0]))


def get_label_date(label: re.Match[str]) -> str | None:
    """Return the unparsed date and time of `label`, or None if it has no date."""
    groups = label.groupdict()
    if not (day := groups.get("day") or groups.get("trailing_day")):
        return None
    clock, meridiem = re.split(r"(?<=\d)(?!\S*\d)", label["time"], maxsplit=1)
    return f"{day} {clock.replace('.', ':', 2)} {re.sub(r'\W', '', meridiem).upper()}"


def strip_markup(text: str) -> str:
    """Return a turn's `text` without the cue timings and notices that the exporting tool added."""
    return _MARKUP.sub("", text).strip()


def _is_name(label: str) -> bool:
    return not (is_diary_heading(label) or _SENTENCE_START.fullmatch(label))
