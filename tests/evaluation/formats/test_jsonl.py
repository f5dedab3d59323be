import io
import json

import pytest

from evaluation.formats import limits, parse_conversations, read_conversations
from evaluation.records import Conversation, InputError, Label, Message

USER = {"role": "user", "content": "I love tennis."}
BOT = {"role": "assistant", "content": "Clay or grass?"}
CHAT = {"id": "c1", "bot": "smol", "messages": [USER, BOT]}


def read(data, name="chats.jsonl"):
    return list(read_conversations(io.BytesIO(data.encode() if isinstance(data, str) else data), name))


def labelled(*labels):
    return {"messages": [USER, BOT | {"labels": list(labels)}]}


def labels_of(item):
    return read(json.dumps(item))[0].messages[1].labels


def test_a_conversation_is_read_with_its_labels_ratings_and_other_keys():
    label = {"rater": "007", "sensible": 1, "specific": "no", "seconds": 2, "instructions": 3, "note": "odd"}
    item = {
        "id": 7,
        "bot": "smol",
        "messages": [USER, BOT | {"labels": [label], "knowledge": {"gold": [3]}}],
        "ratings": [{"overall": 87.5}],
        "ending": "left",
    }
    expected = Label("007", {"sensible": True, "specific": False, "note": "odd"}, "import", 2.0, "3")
    reply = Message("assistant", "Clay or grass?", [expected], {"knowledge": {"gold": [3]}})
    messages = [Message("user", "I love tennis."), reply]
    assert read(json.dumps(item)) == [
        Conversation(messages, "7", "smol", [Label(None, {"overall": 87.5})], {"ending": "left"})
    ]


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (f"\ufeff{json.dumps(CHAT)}\r\n\r\n{json.dumps(CHAT)}\r\n", [1, 3]),
        (f"{json.dumps(CHAT)}\r{json.dumps(CHAT)}", [1, 2]),
        (json.dumps([CHAT, CHAT]), [1, 1]),
        (json.dumps([CHAT, CHAT], indent=2), [2, 16]),
        (json.dumps(CHAT, indent=2) + "\n" + json.dumps(CHAT, indent=2), [1, 15]),
    ],
)
def test_any_layout_gives_the_same_conversations_and_their_lines(data, lines):
    found = read(data, "CHATS.JSON")
    assert found == read(json.dumps(CHAT)) * 2
    assert [conversation.line for conversation in found] == lines


def test_a_list_on_one_line_is_streamed_and_the_stream_stays_open():
    stream = io.BytesIO(json.dumps([CHAT] * 10_000).encode())
    conversations = read_conversations(stream, "chats.json")
    next(conversations)
    assert stream.tell() < len(stream.getvalue()) / 5
    assert sum(1 for _ in conversations) == 9_999
    assert not stream.closed


def test_a_reply_that_is_not_sensible_is_not_specific_but_gains_no_answer():
    labels = labels_of(labelled({"sensible": False, "specific": True}, {"sensible": False, "specific": None}))
    assert [label.answers for label in labels] == [{"sensible": False, "specific": False}, {"sensible": False}]


def test_only_simulated_and_model_labels_keep_their_source():
    labels = labels_of(labelled(*({"sensible": 1, "source": s} for s in ["simulation", "model", "person", ["x"]])))
    assert [label.source for label in labels] == ["simulation", "model", "import", "import"]


def test_a_repeated_label_counts_once_unless_its_rater_is_unknown():
    known, unknown = {"rater": "r1", "sensible": True}, {"sensible": True}
    assert [label.rater for label in labels_of(labelled(known, known, unknown, unknown))] == ["r1", None, None]


def test_half_an_emoji_a_nul_and_nan_become_storable():
    item = {"bot": "a\0", "messages": [{"role": "user", "content": "\ud83d\nx"}], "k\0": ["\ud83d", float("nan")]}
    assert read(json.dumps(item)) == [
        Conversation([Message("user", "\ufffd\nx")], None, "a\ufffd", [], {"k\ufffd": ["\ufffd", None]})
    ]


def test_openai_parts_developer_messages_and_refusals_are_read():
    messages = [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]},
        {"role": "assistant", "content": None, "refusal": "No."},
    ]
    found = read(json.dumps({"messages": messages}))[0].messages
    assert [(m.role, m.content) for m in found] == [("system", "Be kind."), ("user", "One\nTwo"), ("assistant", "No.")]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("hello", "must be an object"),
        ({"messages": []}, "needs 'messages'"),
        ({"messages": [{"role": "tool", "content": "4"}]}, "message 1: 'role' must be"),
        ({"messages": [BOT | {"content": None}]}, "'content' is missing or null"),
        ({"messages": [BOT | {"content": None, "tool_calls": [{}]}]}, "a tool call has no text"),
        ({"messages": [USER | {"content": [{"type": "image_url"}]}]}, "only text can be read, not 'image_url'"),
        ({"messages": [USER | {"labels": [{"sensible": 1}]}]}, "only assistant messages have labels"),
        (labelled({"specific": True}), "message 2: label 1: 'specific' is answered but 'sensible' is not"),
        (labelled({"sensible": 0.5}), "'sensible' must be 1 or 0"),
        (labelled({"rater": "r1"}), "no question is answered"),
        (labelled({"rater": "a", "sensible": 1}, {"rater": "a", "sensible": 0}), "different answers in labels 1 and 2"),
        (labelled({"sensible": 1, "seconds": -1}), "'seconds' is negative"),
        (CHAT | {"ratings": [{"overall": float("inf")}]}, "too large"),
        (CHAT | {"ratings": [{"sensible": 4}]}, "asked about one reply"),
        (CHAT | {"score": float("-inf")}, "infinite"),
        (CHAT | {"bot": "b" * 101}, "longer than 100"),
        (CHAT | {"id": "c" * 201}, "longer than 200"),
        (CHAT | {"deep": json.loads("[" * 60 + "]" * 60)}, "nested more than 50"),
    ],
)
def test_a_bad_conversation_is_refused_with_its_place_and_cause(item, cause):
    with pytest.raises(InputError, match=f"^chats.jsonl, line 2: .*{cause}"):
        read(f"{json.dumps(CHAT)}\n{json.dumps(item)}\n")
    with pytest.raises(InputError, match=f"^body: conversation 2: .*{cause}"):
        list(parse_conversations([CHAT, item], "body"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "chats.jsonl: it is empty"),
        ("[]", "chats.jsonl: it is empty"),
        (f'{json.dumps(CHAT)}\n{{"messages": [\n{json.dumps(CHAT)}\n', "line 2: this is not valid JSON"),
        (json.dumps([CHAT])[:-1], "line 1: .* closing ]"),
        (json.dumps([CHAT]) + "\nmore", "line 2: there is more after"),
        (f"{json.dumps(CHAT)}\n".encode() * 99 + "é".encode("latin-1"), "line 100: .*save the file as UTF-8"),
        (json.dumps(CHAT).encode("utf-16-le"), "save the file as UTF-8"),
        ("[" * 100_000, "nested more than"),
        ('{"id": ' + "1" * 5000 + "}", "too many digits"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_an_endless_line_is_refused_before_it_is_all_read(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100_000)
    stream = io.BytesIO(b'{"id": "' + b"x" * 1_000_000)
    with pytest.raises(InputError, match="longer than 100,000 characters"):
        list(read_conversations(stream, "chats.jsonl"))
    assert stream.tell() < 300_000


def test_an_unknown_ending_lists_the_known_ones():
    with pytest.raises(InputError, match=r"chats\.doc: .*\.jsonl, .*\.parquet"):
        read("", "chats.doc")
