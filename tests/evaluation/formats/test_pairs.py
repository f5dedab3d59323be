import json
from io import BytesIO

import pandas as pd
import pytest

from evaluation.formats import read_conversations, write_conversations
from evaluation.records import Comparison, Conversation, InputError, Label, Message

HEADER = "bot,context,reply,rival_bot,rival_reply,rater,outcome"
WIN = Label("r1", {"outcome": "win", "side": "right"}, seconds=2.5)
TIE = Label(None, {"outcome": "tie", "why": "=both"}, excluded="slow")


def chat(bot, name, *texts, first="user"):
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return Conversation([Message(roles[at % 2], text) for at, text in enumerate(texts)], name, bot)


def read(content, name="pairs.csv"):
    return list(read_conversations(BytesIO(content if isinstance(content, bytes) else content.encode()), name))


def awkward():
    ends = [("Hi", "Yes"), ("Hi", ""), ("NA", "NA"), ("Hi", "=1", "Bye"), ("Hi",), ("A", "B", "C", "D"), ("", "[]")]
    shapes = [{"texts": texts} for texts in ends] + [{"texts": ("Hi!",), "first": "assistant"}]
    made = [
        [chat(bot, f"c{n}", *s["texts"], first=s.get("first", "user")) for n, s in enumerate(shapes)] for bot in "ab"
    ]
    for own in made[0]:
        own.comparisons = [Comparison(rival, [WIN, TIE]) for rival in made[1]]
    made[0][0].messages[1].labels = [Label("r1", {"sensible": True, "outcome": "a further answer"})]
    return made[0]


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_pairs_of_every_shape_come_back_as_they_were_written(format):
    content = b"".join(write_conversations(awkward(), format, ["why", "outcome"], has_pairs=True))
    assert read(content, f"pairs.{format}") == awkward()


def test_a_row_has_both_bots_both_replies_and_the_outcome_and_survives_pandas():
    own = chat("a", "c1", "Tea?", "Yes.")
    own.comparisons = [Comparison(chat("b", "c1", "Tea?", "No."), [WIN])]
    table = pd.read_csv(BytesIO(b"".join(write_conversations([own], "csv", has_pairs=True))))
    assert table[HEADER.split(",")].values.tolist() == [["a", "Tea?", "Yes.", "b", "No.", "r1", "win"]]
    assert read(table.to_csv(na_rep="NA")) == [own]


def test_a_bare_table_names_a_reply_alike_on_either_side():
    first, second = read(f"{HEADER.upper()}\na,Tea?,Yes.,b,No.,r1, Win \nb,Tea?,No.,c,,r1,tie")
    assert first.comparisons == [Comparison(second.bare(), [Label("r1", {"outcome": "win"})])]
    assert second.comparisons[0].rival.chat()[1] == {"role": "assistant", "content": ""}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (f"{HEADER}\na,Hi,x,b,y,r,1", "line 2: 'outcome' must be one of win, tie, loss, not 1"),
        (f"{HEADER},side\na,Hi,x,b,y,r,,left", "needs an 'outcome'"),
        (f"{HEADER},side\na,Hi,x,b,y,r,win,up", "'side' must be one of left, right"),
        (f"{HEADER},sensible\na,Hi,x,b,y,r,win,1", "not a pair"),
        (f"{HEADER}\na,Hi,x,a,y,r,win", "its own rival"),
        (f"{HEADER}\na,Hi,x,,,r,win", "the rival's bot has no name"),
        (f"{HEADER}\na,Hi,x,b,y,r,win\na,Hi,x,b,y,r,tie", "different answers in lines 2 and 3"),
        (f"{HEADER},conversation\na,Hi,x,b,y,r,win,c\na,So,z,b,w,r,win,c", "its own value in 'conversation'"),
        ("bot,context,reply,rival_bot,outcome\na,Hi,x,b,win", "needs these columns too: rival_reply"),
    ],
)
def test_a_faulty_table_of_pairs_is_refused_with_the_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        read(table)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [(3, "must be a list"), ([{"rival": "b"}], "comparison 1: expected"), ([{"rival": {"bot": "b"}}], "in 'rival'")],
)
def test_faulty_comparisons_in_json_are_refused_with_the_cause(pairs, cause):
    with pytest.raises(InputError, match=cause):
        read(json.dumps({"messages": [{"role": "user", "content": "Hi"}], "comparisons": pairs}), "pairs.jsonl")
