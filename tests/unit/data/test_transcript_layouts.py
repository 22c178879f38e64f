import pytest

from bdi_core.errors import ErrorCode
from bdi_data import read_histories
from support.errors import expect_error
from support.input_files import read_texts, write_file

TURNS = [("Bo Li", "any news?"), ("Ann", "first reply"), ("Bo Li", "and?"), ("Ann", "last reply")]
TURN_TEMPLATES = {
    "zoom_vtt": "{index}\n00:00:0{index}.000 --> 00:00:09.000\n{name}: {text}\n\n",
    "zoom_captions": "[{name}] 10:00:0{index}\n{text}\n\n",
    "zoom_chat": "10:00:0{index} From {name} to Everyone:\n\t{text}\n",
    "zoom_old_chat": "10:00:0{index}\t From  {name} : {text}\n",
    "otter": "{name}  0:0{index}  \n{text}\n\nTranscribed by https://otter.ai\n",
    "otter_collapsed": "{name} 0:0{index}\n{text}\n\n",
    "word": "00:00:0{index} {name}\n{text}\n",
    "teams": "0:0:{index}.0 --> 0:0:9.120\n{name}\n{text}\n",
    "teams_vtt": "0f3a-44/{index}-0\n00:00:0{index}.000 --> 00:00:09.000\n<v {name}>{text}</v>\n\n",
    "rev": "{name} (00:0{index}):\n{text}\n\n",
    "markdown": "**{name}:** {text}\n\n",
    "telegram": "{name}, [24.03.2021 18:0{index}]\n{text}\n\n",
    "messenger": "{name}\n{text}\nMar 24, 2021 6:0{index}:00pm\n\n",
    "telegram_macos": "{name}, [24 Mar 2021 at 18:0{index}:00]:\n{text}\n\n",
    "messenger_date_first": "{name}\nMar 24, 2021, 6:0{index} PM\n{text}\n",
    "whatsapp_old": "24/03/2021, 18:0{index}:00: {name}: {text}\n",
    "numbered": "{index}. {name}: {text}\n",
    "discord": "[24/03/2021 18:0{index}] {name}\n{text}\n\n",
    "whatsapp": "3/24/21, 6:0{index} PM - {name}: {text} <This message was edited>\n"
    "3/24/21, 6:09 PM - {name}: IMG-1.jpg (file attached)\n"
    "3/24/21, 6:09 PM - {name}: Missed voice call\n",
}


def write_dialogue(directory, layout):
    turns = (
        TURN_TEMPLATES[layout].format(index=index, name=name, text=text)
        for index, (name, text) in enumerate(TURNS, 1)
    )
    write_file(directory / "p1.txt", "".join(turns))


@pytest.mark.parametrize("layout", TURN_TEMPLATES)
def test_layout_requires_speaker(tmp_path, layout):
    write_dialogue(tmp_path, layout)
    with expect_error(ErrorCode.MISSING_OPTION, "speaker"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, speaker="Ann") == {"p1": ["first reply", "last reply"]}


@pytest.mark.parametrize("layout", ["telegram", "messenger", "discord"])
def test_layout_gives_dates(tmp_path, layout):
    write_dialogue(tmp_path, layout)
    dates = [post.date for post in read_histories(tmp_path, speaker="Ann")["p1"]]
    assert [f"{date:%F %R}" for date in dates] == ["2021-03-24 18:02", "2021-03-24 18:04"]


@pytest.mark.parametrize(
    ("text", "speaker"),
    [
        ("Bo: Other\nAnn: One", "Ann"),
        ("Our chat\nMum: Other\nMe: One", "Me"),
        ("Bo: Other\nx\ny\nCy: Other\nx\ny\nBo: Other\nx\ny\nCy: Other\nx\nAnn: One", "Ann"),
        ("24/03/2021, 18:00 - Ann: One\n24/03/2021, 18:01 - Bo from work (new no.): Other", "Ann"),
        ("Ann: One\nDr: Other", "Ann"),
        ("Speaker 1\nOther\nSpeaker 2\nOne", "Speaker 2"),
        ("Began 10:00\nEnded 10:45\nI: Other\nP: One\nI: Other", "P"),
    ],
)
def test_short_chat_requires_speaker(tmp_path, text, speaker):
    write_file(tmp_path / "p1.txt", text)
    with expect_error(ErrorCode.MISSING_OPTION, "speaker"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, speaker=speaker) == {"p1": ["One"]}


def test_colon_in_sentence_continues_turn(tmp_path):
    write_file(tmp_path / "p1.txt", "I: Other\nP: One\nThe thing is: two\nNote: three")
    assert read_texts(tmp_path, speaker="P") == {"p1": ["One\nThe thing is: two\nNote: three"]}


@pytest.mark.parametrize(
    "text",
    [
        "Mood: low\nSleep: bad\n\nMood: ok\nSleep: fine",
        "Morning: tired\nEvening: better\nMorning: tired",
        "24/03/2021 18:00 Mood: low\n25/03/2021 18:00 Note: better",
        "24/03/2021 18:00 Tired\nstayed in.\n25/03/2021 18:00 Better\nwent out.",
        "Woke at 6:30\nstayed in.\nBed at 23:00\nslept.",
        "Name: Ann\nAge: 31\n\nstayed in.",
        "Edit: typo\nTL;DR: tired",
    ],
)
def test_diary_is_one_post(tmp_path, text):
    write_file(tmp_path / "p1.txt", text)
    assert read_texts(tmp_path) == {"p1": [text]}


@pytest.mark.parametrize(
    ("content", "speaker"),
    [
        ("id,from,text\n1,Ann,One\n2,Bo,Other\n", "Ann"),
        ("subject,is_from_me,text\np1,1,One\np1,0,Other\n", "1"),
        ('subject,text\np1,"Therapist: Other\nClient: One"\n', "Client"),
    ],
)
def test_chat_table_requires_speaker(tmp_path, content, speaker):
    path = write_file(tmp_path / "p1.csv", content)
    with expect_error(ErrorCode.MISSING_OPTION, "speaker"):
        read_texts(path, person_per="file")
    assert read_texts(path, person_per="file", speaker=speaker) == {"p1": ["One"]}
