"""Chats and interview transcripts in plain text, in which a label starts each speaker's turn."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from bdi_data.authorship import (
    build_absent_speaker_error,
    build_several_speakers_error,
    normalize_speaker,
)
from bdi_data.diary_headings import is_diary_heading
from bdi_data.formats.turn_labels import LabelLayout, find_labels, get_label_date, strip_markup
from bdi_data.subject_file import RawPost

_DIRECTION_MARK = re.compile("[\u200e\u202a\u202c]")
_INTERVIEWER_LABEL = re.compile(r"(?:interviewer|researcher|moderator|facilitator|speaker)[ _]?\d*")
_ROLE_LABEL_PAIRS = (
    *({"i", "p"}, {"i", "r"}, {"q", "a"}, {"user", "assistant"}),
    *({"therapist", "client"}, {"therapist", "patient"}, {"doctor", "patient"}),
)
_INTERVIEW_KEYWORDS = ("Interviewer", "INTERVIEWER", "Therapist", "THERAPIST", "Researcher")
_ATTACHMENT_NOTICE = re.compile(
    r"<[^<>]+>|(?:image|video|audio|sticker|GIF|document) omitted"
    r"|(?:This message was|You) deleted(?: this message)?\.?"
    r"|.+\.\w+ \(file attached\)|(?:Missed )?(?:[Vv]oice|[Vv]ideo) call(?:[,.] .*)?|null"
    r"|Messages and calls are end-to-end encrypted\..*"
)


@dataclass
class Turn:
    """What one speaker says before the next label.

    Attributes:
        line: The line of its label.
        speaker: The normalized label.
        date: The unparsed date and time, if the label has a date.
        text: The text, without the label.
    """

    line: int
    speaker: str
    date: str | None
    text: str = field(repr=False)


def has_interviewer_turn(text: str) -> bool:
    """Return True if a label in `text` names an interviewer."""
    return (
        ":" in text
        and any(keyword in text for keyword in _INTERVIEW_KEYWORDS)
        and _has_interview_roles({turn.speaker for turn in split_turns(text)})
    )


def check_single_speaker(text: str, location: object) -> None:
    """Raise an InputError that names `location` if `text` is a chat or a transcript."""
    all_turns, layout = _parse_dialogue(text)
    turns = [turn for turn in all_turns if not is_diary_heading(turn.speaker)]
    turn_counts = Counter(turn.speaker for turn in turns)
    if len(turn_counts) < 2:
        return
    # A diary may have a few other labels too, or quote a short exchange.
    line_count = sum(map(bool, map(str.strip, strip_markup(text).splitlines())))
    repeated_speaker_count = sum(count > 1 for count in turn_counts.values())
    if (
        layout is LabelLayout.EXPORT
        or _has_interview_roles(turn_counts)
        or 3 * len(turns) >= 2 * line_count
        or (repeated_speaker_count > 1 and turns[0].line == 1)
        or (repeated_speaker_count and (layout is LabelLayout.BARE or 2 * len(turns) >= line_count))
    ):
        line = next(turn.line for turn in turns if turn.speaker != turns[0].speaker)
        raise build_several_speakers_error(f"{location}, line {line}")


def extract_turns(text: str, speaker: str, location: object) -> tuple[list[RawPost], int]:
    """Return the turns of `speaker` in `text` as posts, and the number of other speakers' turns.

    Raises:
        InputError: If `speaker` has no turn. The message names `location`.
    """
    turns = split_turns(text)
    own_turns = [turn for turn in turns if turn.speaker == normalize_speaker(speaker)]
    if not own_turns:
        raise build_absent_speaker_error(location, speaker)
    posts = [RawPost(turn.line, "", turn.text, turn.date) for turn in own_turns]
    written_posts = [post for post in posts if not _ATTACHMENT_NOTICE.fullmatch(post.text)]
    return written_posts, len(turns) - len(own_turns)


def split_turns(text: str) -> list[Turn]:
    """Return the labeled turns in `text`, without any preamble or system message."""
    return _parse_dialogue(text)[0]


def _parse_dialogue(text: str) -> tuple[list[Turn], LabelLayout]:
    text = "\n".join(map(str.strip, _DIRECTION_MARK.sub("", text).splitlines()))
    labels, layout = find_labels(text)
    ends = [*(label.start() for label in labels[1:]), len(text)]
    turns, line, offset = [], 1, 0
    for label, end in zip(labels, ends, strict=False):
        line, offset = line + text.count("\n", offset, label.end()), label.end()
        if name := label["name"]:
            content = strip_markup(text[offset:end])
            turns.append(Turn(line, normalize_speaker(name), get_label_date(label), content))
    return turns, layout


def _has_interview_roles(speakers: Collection[str]) -> bool:
    return any(map(_INTERVIEWER_LABEL.fullmatch, speakers)) or any(
        pair.issubset(speakers) for pair in _ROLE_LABEL_PAIRS
    )
