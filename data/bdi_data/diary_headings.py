"""Recognizing a diary's headings, which resemble speaker labels and shared thread titles."""

import re

_HEADING_WORDS = re.compile(
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun|to|yester)day|mon|tue|wed|thu|fri|sat"
    r"|january|february|march|september|october|november|december|tomorrow|tonight"
    r"|day|week|weekend|month|morning|afternoon|evening|night|date|time"
    r"|diary|journal|entry|session|title|text|summary|context|background"
    r"|note|edit|update|tldr|pros|cons|good|bad|plan|goal|thought|feeling|situation|emotion"
    r"|mood|sleep|energy|appetite|anxiety|stress|pain|meds|medication|exercise|work|weather"
    r"|breakfast|lunch|dinner|food|gratitude|highlight|start|end"
    r"|woke|wake|bed|bedtime|dear|name|age|gender|pps"
)
# These are also names or initials, so they are heading words only beside a number.
_AMBIGUOUS_WORDS = frozenset(("april", "may", "june", "july", "august", "st", "nd", "rd", "th"))


def is_diary_heading(text: str) -> bool:
    """Return True if `text` has only numbers and heading words, such as "Week 1, day 2"."""
    words = set(re.findall(r"[^\W\d_]+", text.casefold().replace(";", "")))
    if not words:
        return False
    if any(map(str.isdigit, text)):
        words -= _AMBIGUOUS_WORDS
    return all(
        _HEADING_WORDS.fullmatch(word) or _HEADING_WORDS.fullmatch(word.removesuffix("s"))
        for word in words
    )
