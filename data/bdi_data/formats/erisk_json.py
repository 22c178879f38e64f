"""eRisk 2025 JSON: one file per subject, with the whole threads that they posted in."""

import re
from collections.abc import Iterator
from typing import Any

from bdi_core.errors import ErrorCode, InputError
from bdi_data.cells import parse_subject_id, parse_text
from bdi_data.formats.json_reader import parse_json, read_json_table
from bdi_data.input_file import InputFile
from bdi_data.subject_file import RawPost, SubjectFile
from bdi_data.tables import TableOptions, build_record_error, normalize_column_name
from bdi_data.text import decode_head, read_text

_THREAD_KEY = re.compile(r'"submission"\s*:\s*[{n]|"comments"\s*:\s*\[\s*\{', re.IGNORECASE)
_OBJECT_KEY = re.compile(r'"([\w ]+)"\s*:')
_TARGET_VALUES = {"true": True, "1": True, "false": False, "0": False, "none": False}


def is_erisk_json(source: InputFile, options: TableOptions) -> bool:
    """Return True if `source` has threads, or is malformed before any key that `options` knows.

    The error in such a malformed file then fails one subject, and not the whole read.
    """
    head = decode_head(source).lstrip()
    if head.startswith("{") and _THREAD_KEY.match(head[1:].lstrip()):
        return True
    if head.startswith("[") and _THREAD_KEY.search(head):
        return True
    if options.score_header(set(map(normalize_column_name, _OBJECT_KEY.findall(head)))):
        return False
    try:
        read_json_table(source, options)
    except InputError:
        return True
    return False


def read_erisk_json(source: InputFile, encoding: str | None) -> SubjectFile:
    """Return the target posts in `source`, decoded with `encoding`.

    Raises:
        InputError: If the file is malformed, or its target posts have several authors.
    """
    document = parse_json(read_text(source, encoding), source)
    subjects, posts, other_author_post_count = set(), [], 0
    for number, thread in enumerate(document if isinstance(document, list) else [document], 1):
        location = f"{source}, thread {number}"
        try:
            for post in _get_thread_posts(thread):
                if not _is_target(post):
                    other_author_post_count += 1
                    continue
                if post.get("userid") is not None:
                    subjects.add(parse_subject_id(post["userid"], location))
                title, text = parse_text(post.get("title")), parse_text(post.get("body"))
                posts.append(RawPost(number, title, text, post.get("createdutc")))
        except ValueError as problem:
            raise build_record_error(location, str(problem)) from None
    if len(subjects) > 1:
        message = f"{source}: the target posts have {len(subjects)} user_id values; expected one."
        raise InputError(message, ErrorCode.INVALID_SUBJECT)
    subject = subjects.pop() if subjects else source.decompressed_path.stem
    return SubjectFile(subject, posts, "thread", other_author_post_count, is_reddit_markdown=True)


def _get_thread_posts(thread: object) -> Iterator[dict[str, Any]]:
    fields = _normalize_keys(thread)
    comments = fields.get("comments") or []
    if fields.keys().isdisjoint(["submission", "comments"]) or not isinstance(comments, list):
        raise ValueError("expected a submission and a list of comments")
    return map(_normalize_keys, filter(None, [fields.get("submission"), *comments]))


def _normalize_keys(entry: object) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise ValueError("expected an object for the thread, and for each post in it")
    return {normalize_column_name(key): value for key, value in entry.items()}


def _is_target(post: dict[str, Any]) -> bool:
    is_target = _TARGET_VALUES.get(str(post.get("target", "")).strip().lower())
    if is_target is None:
        raise ValueError("each post needs a target field: true for the subject's, otherwise false")
    if is_target and post.keys().isdisjoint(["title", "body"]):
        raise ValueError("a post has neither a title nor a body")
    return is_target
