"""Sample posts and labels, and writing them to files."""

import json

from bdi_train.starter.corpus import read_corpus

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

TEXTS = [post.text for post in read_corpus(with_forum=False)]
POSTS = [
    "Awake at four again, third night running, and work starts at eight.",
    "I used to love climbing and now I can't be bothered to go.",
]
MARKER = "zqxmarker"  # Put in a post to detect where its text leaks.


def write_posts(path, histories):
    rows = (
        {"subject": subject, "text": text} for subject, texts in histories.items() for text in texts
    )
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def write_gold(path, labels):
    lines = (f"{subject} {' '.join(answers)}\n" for subject, answers in labels.items())
    path.write_text("".join(lines))
    return path


def build_uniform_answers(level):
    return [f"{level}a" if level and item in (16, 18) else str(level) for item in range(1, 22)]
