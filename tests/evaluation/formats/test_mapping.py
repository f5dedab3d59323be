"""Tables whose columns have other names, and the preview of them."""

import io
import shlex
from dataclasses import astuple

import pandas as pd
import pytest

from evaluation.formats.labelled import read_labelled
from evaluation.formats.mapping import AS_IT_IS, Mapping
from evaluation.formats.preview import preview_of
from evaluation.records import InputError

ROWS = "h1,Hi,Yo,w1,1\nh2,Hi,Yo,w2,0\n"
THEIRS = "HITId,Input.prompt,Response,WorkerId,Makes sense?\n" + ROWS
RENAMED = ["context=Input.prompt", "Reply = response", "rater=WorkerId", "sensible=Makes sense?"]
MAPPING = Mapping.parse(RENAMED, ["HITId"], "smol")
OURS = "bot,context,reply,rater,sensible\nsmol,Hi,Yo,w1,1\nsmol,Hi,Yo,w2,0\n"


def file_of(data, name="a.csv"):
    return io.BytesIO(data.encode() if isinstance(data, str) else data), name


def read(data, mapping=AS_IT_IS, name="a.csv"):
    return list(read_labelled(*file_of(data, name), mapping, "bot"))


def test_a_mapped_table_is_the_clean_one_in_every_format():
    frame = pd.read_csv(io.StringIO(THEIRS))
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pd.DataFrame({"Notes": ["None"]}).to_excel(writer, sheet_name="Notes")
        frame.to_excel(writer, sheet_name="Labels", startrow=2)
    saved = {
        "a.csv": "Pilot, May\n" + (THEIRS * 2).replace(",", ";"),
        "a.xlsx": book.getvalue(),
        "a.parquet": frame.to_parquet(),
    }
    for name, data in saved.items():
        assert read(data, MAPPING, name) == read(OURS), name


def test_our_own_names_can_be_swapped_and_a_named_bot_is_kept():
    swapped = Mapping.parse(["context=reply", "reply=context"], bot="other")
    assert read(OURS.replace("context,reply", "reply,context"), swapped) == read(OURS)


def test_a_conversation_with_no_bot_takes_the_given_one():
    assert read('{"messages": [{"role": "user", "content": "Hi"}]}', MAPPING, "a.jsonl")[0].bot == "smol"


def test_missing_columns_are_refused_with_the_file_s_names_and_flags_that_work():
    with pytest.raises(InputError, match=r"line 1: .*too: bot, context, reply, sensible. .*'HITId', 'Input") as caught:
        read(THEIRS)
    flags = shlex.split(str(caught.value).partition("such as ")[2])
    assert flags[:3] == ["--bot", "NAME", "--column"]
    assert read(THEIRS, Mapping.parse(flags[3::2], ["HITId"], "smol")) == read(OURS)


@pytest.mark.parametrize(
    ("renamed", "ignored", "message"),
    [
        (["reply"], [], "mapped like reply=Response"),
        (["replay=Response"], [], "did you mean reply"),
        (["Response=reply"], [], "did you mean reply=Response"),
        (["reply=a", "reply=b"], [], "two columns are given as reply"),
        (["reply=a"], ["a"], "'a' is given two meanings"),
        (["rater=Wroker"], [], "line 1: there is no column 'Wroker'.* has 'bot', 'context'"),
        (["bot=rater"], [], "two columns are named 'bot'; ignore the other"),
    ],
)
def test_a_bad_mapping_is_refused(renamed, ignored, message):
    with pytest.raises(InputError, match=message):
        read(OURS, Mapping.parse(renamed, ignored))


def test_a_row_that_is_all_in_an_ignored_column_is_not_dropped():
    with pytest.raises(InputError, match="line 4: the row has 1 of"):
        read(THEIRS + '"h3,Hi,Yo,w3,1"\n', MAPPING)


def test_a_preview_suggests_meanings_and_applies_none():
    preview = preview_of([file_of("Model labels\n\n" + THEIRS)], AS_IT_IS, "bot")
    assert (preview.table.header_line, preview.counts, preview.error[:14]) == (3, None, "a.csv, line 3:")
    assert [(each.meaning, each.suggestion) for each in preview.table.columns] == [
        ("answer", guess) for guess in (None, "context", "reply", "rater", "sensible")
    ]


def test_a_preview_finds_a_header_with_no_known_name():
    table = preview_of([file_of("Titel, Mai\nFrage;Antwort;Sinn\nNa, du?;Ja, gut, danke;1\n")], AS_IT_IS, "bot").table
    assert (table.header_line, [each.examples for each in table.columns]) == (
        2,
        [["Na, du?"], ["Ja, gut, danke"], ["1"]],
    )


def test_a_preview_counts_all_files_and_shows_the_first_labels():
    preview = preview_of([file_of(THEIRS), file_of(THEIRS.replace("w2", "w3"))], MAPPING, "bot")
    assert (astuple(preview.counts), preview.bots, preview.error) == ((1, 1, 4, 3), ["smol"], None)
    assert astuple(preview.rows[1])[2:] == ("Hi", "Yo", None, "w2", {"sensible": False})
