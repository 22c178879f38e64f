"""Plain text: one post per file. The name of the file or its directory is the subject ID."""

import os
import re
from pathlib import Path

from bdi_core.errors import ErrorCode, InputError
from bdi_data.formats.dialogue import check_single_speaker, extract_turns
from bdi_data.input_file import InputFile
from bdi_data.options import NO_COLUMN, TextLayout
from bdi_data.read_report import PostSkipReason
from bdi_data.subject_file import RawPost, SubjectFile
from bdi_data.text import read_text

_ISO_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d(?!\d)")
_POST_NAME = re.compile(
    rf"{_ISO_DATE.pattern}.*|(?:post|entry|day|week|note|comment|message|diary)[\W_]*\d[\d-]*",
    re.IGNORECASE,
)
_SUBJECT_NAME = re.compile(r"(?:subject|participant|person|user|p|s|id)[\W_]*\d+", re.IGNORECASE)
_GROUP_NAME = re.compile(
    r"(case|control|depress\w+|healthy|patient|(pos|neg)\w*ive(_\w+)?|pos|neg|train\w*|test)s?",
    re.IGNORECASE,
)


def assign_text_subjects(
    sources: list[InputFile], root: Path, root_name: str, layout: TextLayout | None
) -> dict[InputFile, str]:
    """Assign text files to subjects.

    Args:
        sources: The text files.
        root: The directory or zip that contains them.
        root_name: The subject ID if `root` itself is one subject's directory.
        layout: Whether a file or a directory is a subject. By default it is inferred.

    Returns:
        The subject of each file. Files next to the subjects' directories are omitted.

    Raises:
        InputError: If `layout` is None and cannot be inferred.
    """
    if layout == "file":
        return {source: _get_undated_stem(source) for source in sources}
    nested = [source for source in sources if source.path.parent != root] or sources
    common_parent = Path(os.path.commonpath([source.path.parent for source in nested]))
    nested = [source for source in nested if source.path.parent != common_parent] or nested
    directories = {source: source.path.parent.relative_to(common_parent).parts for source in nested}
    if not layout and _infer_layout(directories, root, common_parent) == "file":
        return assign_text_subjects(sources, root, root_name, "file")
    parent_name = root_name if common_parent == root else common_parent.name
    return {source: parts[0] if parts else parent_name for source, parts in directories.items()}


def read_text_posts(
    subject: str, speaker: str | None, source: InputFile, encoding: str | None
) -> SubjectFile:
    """Read a text file as one post, or as a post for each of one speaker's turns.

    Args:
        subject: The subject ID.
        speaker: The subject's label in a chat or transcript, or "none" to ignore labels.
        source: The file. A date in its name is the date of any undated post.
        encoding: Its encoding. By default it is detected.

    Raises:
        InputError: If the file is corrupt, too large or undecodable, or does not fit `speaker`.
    """
    text = read_text(source, encoding, allow_empty=True)
    date = match[0] if (match := _ISO_DATE.search(source.path.name)) else None
    if not speaker:
        check_single_speaker(text, source)
    elif speaker != NO_COLUMN:
        turns, other_turn_count = extract_turns(text, speaker, source)
        posts = [turn._replace(date=turn.date or date) for turn in turns]
        return SubjectFile(subject, posts, "line", other_turn_count, PostSkipReason.OTHER_SPEAKER)
    return SubjectFile(subject, [RawPost(1, "", text.strip(), date)])


def _get_undated_stem(source: InputFile) -> str:
    """Remove any date, so that p1_2021-03-04 and p1_2021-03-05 are one subject."""
    stem = source.decompressed_path.stem
    return (_ISO_DATE.search(stem) and _ISO_DATE.sub("", stem).strip(" _-.")) or stem


def _infer_layout(
    directories: dict[InputFile, tuple[str, ...]], root: Path, common_parent: Path
) -> TextLayout:
    depth = max(map(len, directories.values()))
    names = list(map(_get_undated_stem, directories))
    has_subject_names = all(map(_SUBJECT_NAME.fullmatch, names))
    if depth == 0:
        stems = (source.decompressed_path.stem for source in directories)
        if not has_subject_names and all(map(_POST_NAME.fullmatch, stems)):
            return "folder"
        if has_subject_names or (common_parent == root and not all(map(str.isdigit, names))):
            return "file"
    # Directories of uniquely named files such as p1.txt may be groups of subjects.
    may_be_groups = (has_subject_names and len(set(names)) == len(names)) or any(
        _GROUP_NAME.fullmatch(parts[0]) for parts in directories.values() if parts
    )
    if depth == 1 and not may_be_groups:
        return "folder"
    scope = f" directly in {common_parent}" if depth else ""
    raise InputError(
        f"{root}: a subject could be each text file, or each directory{scope}. Set "
        "`person_per=file` or `person_per=folder`.",
        ErrorCode.AMBIGUOUS_LAYOUT,
        "person_per",
    )
