"""Building input files for the readers' tests."""

import io
import json
import zipfile
from compression import zstd

import openpyxl

from bdi_data import read_histories
from support.samples import MARKER

XML_TEMPLATE = "<INDIVIDUAL><ID>{}</ID><WRITING><TEXT>{}</TEXT></WRITING></INDIVIDUAL>"
# Each is 2021-03-24 18:00 UTC.
DATE_SPELLINGS = [
    *(" 2021-03-24 18:00:00 ", "2021-03-24T20:00+02:00", "2021-03-24 18:00:00 UTC"),
    *("2021/03/24 18:00", "24.03.2021 18:00", "3/24/21 6:00 PM", "24 March 2021, 18:00"),
    *("1616608800", "1616608800.0", "1616608800000", "44279.75", "202103241800"),
    *("18:00 24/03/2021", "24 03 2021 18:00", "Wed, 24/03/2021, 18:00"),
    "Wed Mar 24 2021 21:00:00 GMT+0300 (Moscow Standard Time)",
    "Wed Mar 24 18:00:00 +0000 2021",
]
DIARY_CSV = (
    "User,Date,Text\n"
    f"a,2021-02-28 23:59,Before {MARKER}\na,2021-03-01,First\na,2021-03-31 23:59,Last\n"
    "a,,Undated\nb,2021-04-01,After\n"
)


def read_texts(path, **options):
    histories = read_histories(path, **options)
    return {subject: [post.text for post in posts] for subject, posts in histories.items()}


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_files(directory, files):
    for name, content in files.items():
        write_file(directory / name, content)
    return directory


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def replace_in_zip(content, old, new):
    """Return the zip `content` with the first `old` in each member replaced by `new`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return build_zip(
            {name: archive.read(name).replace(old, new, 1) for name in archive.namelist()}
        )


def build_workbook(modify=lambda workbook: None, **sheets):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    modify(workbook)
    workbook.save(buffer)
    return buffer.getvalue()


def build_reddit_dump(*records):
    return zstd.compress("".join(f"{json.dumps(record)}\n" for record in records).encode())


def build_erisk_json(subject, body, target=True):
    return json.dumps([{"submission": {"user_id": subject, "target": target, "body": body}}])
