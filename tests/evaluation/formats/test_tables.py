import datetime
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaluation.formats import limits, read_conversations
from evaluation.records import Conversation, InputError, Label, Message

HEADER = "bot,conversation,turn,context,reply,rater,sensible,specific,seconds"
ROWS = ["smol,007,2,Hi,Très bien,r1,1,0,2.5", "smol,007,2,Hi,Très bien,r2,0,,4"]
CLEAN = "\n".join([HEADER, *ROWS, ""])
CELLS = [
    HEADER.split(","),
    ["smol", "007", 2, "Hi", "Très bien", "r1", True, False, 2.5],
    ["smol", "007", 2, "Hi", "Très bien", "r2", False, None, 4.0],
]
LABELS = [
    Label("r1", {"sensible": True, "specific": False}, seconds=2.5),
    Label("r2", {"sensible": False}, seconds=4),
]
EXPECTED = [Conversation([Message("user", "Hi"), Message("assistant", "Très bien", LABELS)], "007", "smol")]


def read(data, name="labels.csv"):
    return list(read_conversations(io.BytesIO(data.encode() if isinstance(data, str) else data), name))


def table(*rows, header="bot,conversation,turn,context,reply,rater,sensible"):
    return "\n".join([header, *rows])


def listed(*texts):
    """A context cell in which the user and the bot take turns."""
    chat = [{"role": ["user", "assistant"][n % 2], "content": text} for n, text in enumerate(texts)]
    return '"' + json.dumps(chat).replace('"', '""') + '"'


def texts(conversation):
    return [message.content for message in conversation.messages]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), stream := io.BytesIO())
    return stream.getvalue()


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace("2.5", "2,500"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Très bien", '"Très bien"'),
    "a loose header": CLEAN.replace("bot", " Bot ").replace("sensible", "SENSIBLE"),
    "padded cells": CLEAN.replace("r1,1,", " r1 , 1 ,").replace("bien,r2", "bien ,r2"),
    "a title and empty rows": "Pilot; bot labels, May\n,,,\n" + CLEAN.replace("\n", "\n,,,,,,,,\n\n"),
    "words": CLEAN.replace("r1,1,0", "r1,Yes,FALSE").replace("r2,0", "r2,no"),
    "floats": CLEAN.replace("r1,1,0", "r1,1.0,0.0").replace(",2,", ",2.0,"),
    "R": f'"",{HEADER}\n"1",{ROWS[0]}\n"2",{ROWS[1].replace(",,", ",NA,")}\n',
    "R's write.table": f'"bot"{HEADER[3:]}\n"1",{ROWS[0]}\n"2",{ROWS[1]}\n'.replace(",", "\t"),
    "an empty row through R": f'"",{HEADER}\n"1",{ROWS[0]}\n"2","",NA,NA,"","","",NA,NA,NA\n"3",{ROWS[1]}\n',
    "German Excel": CLEAN.replace("r1,1,0", "r1,WAHR,FALSCH").replace(",", ";").replace("2.5", "2,5"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined to itself": CLEAN + "\ufeff" + CLEAN,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_gives_the_same_labels_however_it_was_saved(way):
    assert read(SAVED[way]) == EXPECTED


FRAMES = {
    "as it is": lambda frame: frame,
    "categories": lambda frame: frame.astype("category"),
    "floats": lambda frame: frame.astype({"turn": float, "sensible": "float32", "specific": float}),
    "nullable types": lambda frame: frame.convert_dtypes(),
    "an empty row": lambda frame: frame.reindex([0, 7, 1]),
    "an index of names": lambda frame: frame.set_index(["bot", "conversation", "rater"]),
    "stray spaces": lambda frame: frame.assign(bot=["smol ", " smol"]),
}


@pytest.mark.parametrize("way", FRAMES)
def test_a_data_frame_gives_the_same_labels_in_each_format(way):
    frame = FRAMES[way](pd.DataFrame(CELLS[1:], columns=CELLS[0]))
    for ending, save in {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}.items():
        save(file := io.BytesIO())
        assert read(file.getvalue(), f"labels.{ending}") == EXPECTED, ending


def test_ids_that_pandas_stored_as_floats_or_as_a_range_are_kept():
    cells = {"bot": "b", "context": "Hi", "reply": "Yo", "rater": [7, None], "sensible": 1}
    frame = pd.DataFrame(cells, pd.RangeIndex(11, 13, name="conversation"))
    found = read(frame.to_parquet(), "labels.parquet")
    assert [(each.id, each.all_labels()[0].rater) for each in found] == [("11", "7"), ("12", None)]


def test_a_label_s_details_are_read_as_a_spreadsheet_spells_them():
    (found,) = read(table("b,Hi,Yo,1,Simulation,FAUX", header="bot,context,reply,sensible,source,excluded"))
    assert found.all_labels() == [Label(None, {"sensible": True}, "simulation")]


def test_scattered_rows_make_whole_conversations_in_order_of_first_appearance():
    found = read(
        table(
            f"b,z,4,{listed('Hi', 'Yo', 'Why?')},Because,r1,1",
            "a,z,2,Hi,Hello,r1,1",
            "b,z,2,Hi,Yo,r1,0",
            f"b,z,4,{listed('Hi', 'Yo', 'Why?')},Because,r2,0",
        )
    )
    assert [(c.bot, c.line, texts(c)) for c in found] == [
        ("b", 2, ["Hi", "Yo", "Why?", "Because"]),
        ("a", 3, ["Hi", "Hello"]),
    ]
    assert [len(message.labels) for message in found[0].messages] == [0, 1, 0, 2]


def test_pairs_are_chained_by_turn_or_else_as_they_come():
    assert texts(read(table("b,c,10,Why?,So,r1,1", "b,c,9,Hi,Yo,r1,1"))[0]) == ["Hi", "Yo", "Why?", "So"]
    assert texts(read(table("b,c,,Why?,So,r1,1", "b,c,,Hi,Yo,r1,1"))[0]) == ["Why?", "So", "Hi", "Yo"]


def test_without_a_conversation_column_each_reply_is_a_conversation_named_by_its_texts():
    found = read(table("a,Hi,Yo,1", "a,Hi,Hey,1", "a,Hi,Yo,1", "b,Hi,Yo,0", header="bot,context,reply,sensible"))
    assert [(c.bot, len(c.messages[1].labels)) for c in found] == [("a", 2), ("a", 1), ("b", 1)]
    assert found[0].id == found[2].id != found[1].id


def test_texts_are_never_retyped_or_trimmed():
    found = read(table("b,1,,NA,'Tis so ,r,1", "b,2,,[laughs],007,r,1", "b,3,,,,r,1"))
    assert [texts(conversation) for conversation in found] == [["NA", "'Tis so "], ["[laughs]", "007"], [""]]


def test_further_columns_are_kept_as_answers():
    found = read(table('b,Hi,Yo,1,"3,5",007,odd,', header="bot,context,reply,sensible,Fluency,batch,note,empty"))
    assert found[0].messages[1].labels[0].answers == {"sensible": True, "Fluency": 3.5, "batch": "007", "note": "odd"}


def test_a_reply_with_no_rater_and_no_answer_is_kept_unlabelled():
    assert read(table("b,c,,Hi,Yo,,"))[0].messages == [Message("user", "Hi"), Message("assistant", "Yo")]


def test_a_rating_is_read_after_r_has_filled_its_empty_cells():
    header = "bot,conversation,turn,context,reply,rater,sensible,overall"
    (found,) = read(table(f"b,c,NA,{listed('Hi', 'Yo')},NA,NA,NA,4", header=header))
    assert (texts(found), found.ratings) == (["Hi", "Yo"], [Label(None, {"overall": 4})])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", ": it is empty"),
        (HEADER, ": it is empty"),
        ("Title\nmodel,context,reply,sensible\na,b,c,1", "line 2: .*needs these columns too: bot"),
        (HEADER + ",Rater", "line 1: two columns are named 'rater'"),
        (f"{ROWS[0]}\n{CLEAN}", "line 1: this looks like data"),
        (table('b,c,2,"two\nlines",Yo,r,1', "b,d,2,Hi,Yo,r,maybe"), "line 4: 'sensible' must be .*'maybe'"),
        (table("b,c,2,Hi,Yo,r,1", "b,d,2,Hi,Yo,r,1", "b,c,2,Hi,Yo,r,0"), "rater 'r' .* lines 2 and 4"),
        (table("b,c,2,Hi,Yo,r,"), "line 2: no question is answered"),
        (table("b,c,2,Hi,Yo,r,1", "b,c,2,Hi,No,s,1"), "line 3: line 2 has the same turn but another reply"),
        (table("b,c,2,Hi,Yo,r,1", "b,c,,Hm,No,s,1"), "line 3: only one of"),
        (table("b,c,2,Hi,Yo,r,1", f"b,c,4,{listed('Hi', 'No', 'Hm')},So,r,1"), "line 3: message 2 .* on line 2"),
        (table("b,c,2,Hi,Yo,r,1", f"b,c,4,{listed('Hi')},So,r,1"), "line 3: the context lacks the reply on line 2"),
        (table("b,c,2,[{'role': 'user'}],Yo,r,1"), "line 2: .*not valid JSON"),
        (table("b,c,2.5,Hi,Yo,r,1"), "line 2: 'turn' must be a whole number"),
        (table("b,c,2,Hi,Well, yes,r,1"), "line 2: cell 8, '1', has no column"),
        (table("b,c,2,Hi,Y"), "line 2: the row has 5 of"),
        (table('b,c,2,Hi,"Yo,r,1', "b,d,2,Hi,Yo,r,1"), "line 2: a cell that starts with a quote"),
        (CLEAN.replace("2.5", '"2,500"'), "line 2: 'seconds' is 2,500, which is ambiguous"),
        (CLEAN.encode("cp1252"), "line 2: .*save the file as UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: .*save the file as UTF-8"),
    ],
    ids=range(20),
)
def test_a_bad_table_is_refused_with_its_line_and_cause(data, message):
    with pytest.raises(InputError, match=f"^labels.csv.*{message}"):
        read(data)


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table():
    assert read(workbook([["Notes"]], [["Pilot"], [], *CELLS]), "labels.XLSX") == EXPECTED


def test_a_formula_gives_its_saved_result_or_else_its_text():
    source = zipfile.ZipFile(io.BytesIO(workbook([["bot", "context", "reply", "sensible"], ["b", 42, "=)", "=2-1"]])))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<f>2-1</f>", b"<f>2-1</f><v>1</v>"))
    (found,) = read(stream.getvalue(), "labels.xlsx")
    assert (texts(found), found.messages[1].labels) == (["42", "=)"], [Label(None, {"sensible": True})])


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([CELLS, CELLS], "both hold labels"),
        ([[CELLS[0], ["b", "c", 2, "Hi", datetime.date(2024, 1, 2), "r", 1]]], "line 2: 'reply' holds a date"),
        ([[CELLS[0], ["b", "c", 2, "Hi", "#NAME?", "r", 1]]], "line 2: cell E2 holds the error"),
    ],
)
def test_a_workbook_that_may_have_lost_something_is_refused(sheets, message):
    with pytest.raises(InputError, match=message):
        read(workbook(*sheets), "labels.xlsx")


def test_parquet_from_pandas_is_read_with_its_index_gaps_and_lists():
    data = parquet(
        **{name: list(cells) for name, *cells in zip(*CELLS, strict=True)}
        | {"specific": [0.0, float("nan")], "context": [[{"role": "user", "content": "Hi"}]] * 2},
        __index_level_0__=[4, 9],
    )
    assert read(data, "labels.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("limit", "data", "name", "message"),
    [
        ("RECORD_CHARACTERS", table("b,c,2,Hi," + "x" * 200), "a.csv", "line 2: the row is over 100"),
        ("UNPACKED_BYTES", workbook(CELLS), "a.xlsx", "unpacks to more than 100"),
        ("UNPACKED_BYTES", parquet(bot=["x" * 200]), "a.parquet", "unpacks to more than 100"),
        ("ROWS", parquet(bot=["x"] * 200), "a.parquet", "more than 100 rows"),
        ("TABLE_CHARACTERS", table(*["b,c,2,Hi,Ho,,1"] * 26), "a.csv", "line 27: the texts add up to more than 100"),
    ],
    ids=range(5),
)
def test_a_file_beyond_a_limit_is_refused(monkeypatch, limit, data, name, message):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match=message):
        read(data, name)


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_a_parquet_context_may_be_a_list_of_messages(use_dictionary):
    contexts = [[{"role": "user", "content": f"Message {number}"}] for number in range(600)]
    same = {name: [value] * 600 for name, value in {"bot": "b", "reply": "Ho", "sensible": 1}.items()}
    table = pa.table({"context": contexts, **same})
    pq.write_table(table, file := io.BytesIO(), row_group_size=400, use_dictionary=use_dictionary)
    assert [texts(each) for each in read(file.getvalue(), "a.parquet")] == [[f"Message {n}", "Ho"] for n in range(600)]
