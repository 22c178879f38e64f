"""Survey exports as Qualtrics and REDCap write them, with posts and answers in one file."""

import csv
import io
import json

ITEM_NAMES = [f"BDI_{item}" for item in range(1, 22)]
FIRST, SECOND, THIRD = "Up at four, again.", 'No appetite.\nI said "fine".', "Café with Zoë."
TEXTS = {"P1": [FIRST, SECOND], "P2": [THIRD]}
TOTALS = {"P1": 17, "P2": 42}
QUALTRICS_OPTIONS = {"subject_column": "Q1", "text_column": ["Q2", "Q3"]}

_LOW, _HIGH, _BLANK = [1] * 17 + [0] * 4, [2] * 21, [""] * 21
_NAMES = ["StartDate", "Status", "RecordedDate", "ResponseId", "Q1", "Q2", "Q3", *ITEM_NAMES]
QUALTRICS_ROWS = [
    _NAMES,
    [
        *("Start Date", "Response Type", "Recorded Date", "Response ID", "Your code"),
        *("How have you been?", "Anything else,\nin your own words?"),
        *(f"Item {item}" for item in range(1, 22)),
    ],
    [json.dumps({"ImportId": name}) for name in _NAMES],
    ["2026-02-13 09:00:00", 1, "2026-02-13 09:10:00", "R_0", "P0", "A preview", "", *_HIGH],
    ["2026-02-14 10:00:00", 0, "2026-02-14 10:10:00", "R_1", "P1", FIRST, SECOND, *_LOW],
    ["2026-02-15 09:00:00", 0, "2026-02-15 09:10:00", "R_2", "P2", "", "", 1, *_BLANK[1:]],
    ["2026-02-15 10:00:00", 0, "2026-02-15 10:10:00", "R_3", "P2", "-99", THIRD, *_HIGH],
    ["2026-02-16 10:00:00", 0, "2026-02-16 10:10:00", "R_4", "", "No code", "", *_HIGH],
]
REDCAP_ROWS = [
    ["record_id", "redcap_event_name", "diary_timestamp", "entry", *map(str.lower, ITEM_NAMES)],
    ["P1", "baseline_arm_1", "2026-02-14 10:10:00", FIRST, *_BLANK],
    ["P1", "week_2_arm_1", "2026-02-28 10:00:00", SECOND, *_LOW],
    ["P1", "week_4_arm_1", "[not completed]", "", *_BLANK],
    ["P2", "baseline_arm_1", "2026-02-15 10:10:00", THIRD, *_HIGH],
]


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()
