"""Whatever a table holds, it is read whole or refused with a message. TEST_FUZZ_EXAMPLES makes a longer run."""

import csv
import io
import json
import os
import zipfile
from dataclasses import asdict

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluation.formats import read_conversations
from evaluation.formats.mapping import AS_IT_IS, Mapping
from evaluation.formats.preview import preview_of

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", 40))
fuzz = settings(
    max_examples=EXAMPLES, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)

HEADER = ["bot", "conversation", "turn", "context", "reply", "rater", "sensible", "specific", "seconds", "note"]
FRAME = pd.DataFrame([["b", "c", 2, "Hi", "Yo", rater, 1, 0, 2.5, "x"] for rater in "rs"], columns=HEADER)
PIECES = [
    *[*HEADER, "rival_bot", "rival_reply", "outcome", "win", '"', '""', ",", ";", "\t", "|", "\n", "\r", " ", "\ufeff"],
    *["\0", "'", "=", "NA", "1", "0", "-1", "1e999", "2,500", "²", "[]", '[{"role"', '"1"', "<", ">", 'r="0"', "é😀"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8"), max_size=3), max_size=3).map("".join)
edits = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 8), texts.map(str.encode) | st.binary(max_size=3)), max_size=3
)
mappings = st.sampled_from([AS_IT_IS, Mapping.parse(["reply=note"], ["reply"], "b")])


def edited(data, changes):
    for place, length, piece in changes:
        place %= len(data) + 1
        data = data[:place] + piece + data[place + length :]
    return data


def check_is_read_or_refused(data, name, mapping):
    preview = preview_of([(io.BytesIO(data), name)], mapping, "bot")
    assert preview.counts.conversations if preview.error is None else preview.error
    json.dumps(asdict(preview), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("name", "data"), [("a.csv", FRAME.to_csv().encode()), ("a.parquet", FRAME.to_parquet())], ids=["csv", "parquet"]
)
@fuzz
@given(edits, mappings)
def test_damaged_bytes_never_crash_a_reader(name, data, changes, mapping):
    check_is_read_or_refused(edited(data, changes), name, mapping)


@pytest.fixture(scope="module")
def book():
    FRAME.set_index(["bot", "rater"]).to_excel(file := io.BytesIO())
    return zipfile.ZipFile(file)


@fuzz
@given(changes=edits, mapping=mappings)
def test_a_damaged_sheet_never_crashes_the_reader(book, changes, mapping):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in book.namelist():
            target.writestr(name, edited(book.read(name), changes if "sheet1" in name else []))
    check_is_read_or_refused(file.getvalue(), "a.xlsx", mapping)


@fuzz
@given(
    st.sampled_from(HEADER),
    texts | st.floats() | st.booleans() | st.dates() | st.binary() | st.lists(st.integers(0, 9)),
)
def test_a_cell_of_any_type_never_crashes_a_reader(column, value):
    check_is_read_or_refused(FRAME.assign(**{column: [value] * 2}).to_parquet(), "a.parquet", AS_IT_IS)


@fuzz
@given(
    st.lists(texts.map(lambda text: "x" + text.replace("\0", "")), min_size=1, max_size=4),
    st.permutations(["bot", "conversation", "context", "reply", "sensible"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["", "\ufeff", "Labels, May; final\n\n"]),
)
def test_every_row_and_text_survives_any_dialect(replies, names, separator, quoting, start):
    writer = csv.DictWriter(file := io.StringIO(), names, delimiter=separator, quoting=quoting)
    writer.writeheader()
    for number, reply in enumerate(replies):
        writer.writerow({"bot": "b", "conversation": number, "context": reply, "reply": reply, "sensible": number % 2})
    found = read_conversations(io.BytesIO((start + file.getvalue()).encode()), "a.csv")
    assert [(each.id, *(said.content for said in each.messages), each.all_labels()[0].answers) for each in found] == [
        (str(number), reply, reply, {"sensible": bool(number % 2)}) for number, reply in enumerate(replies)
    ]
