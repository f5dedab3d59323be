import io
import json
import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluation.formats import limits, parse_conversations, plain, read_conversations, write_conversations
from evaluation.records import Conversation, InputError, Message

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", "60"))
fuzzed = settings(
    max_examples=EXAMPLES, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def stream(data):
    return io.BytesIO(data.encode() if isinstance(data, str) else data)


def read(data, name="chats.txt"):
    return list(read_conversations(stream(data), name))


def said(conversation):
    return [(message.role, message.content) for message in conversation.messages]


def act(speaker, text="Hi.", **more):
    return {"id": speaker, "text": text, **more}


def test_sharegpt_is_read_with_its_other_keys_from_a_file_or_a_list():
    turns = [{"from": "Human", "value": "Tea?"}, {"from": "gpt", "value": "", "weight": 1}]
    item = {"id": 7, "bot": "vicuna", "system": "Be kind.", "conversations": turns, "lang": "en"}
    messages = [Message("system", "Be kind."), Message("user", "Tea?"), Message("assistant", "", [], {"weight": 1})]
    expected = [Conversation(messages, "7", "vicuna", extra={"lang": "en"})]
    assert read(json.dumps([item]), "a.json") == list(parse_conversations([item], "body")) == expected


def test_our_own_format_keeps_a_dialects_key_as_a_further_one():
    (found,) = read(json.dumps({"Messages": [{"role": "user", "content": "Tea?"}], "dialog": 3}), "a.json")
    assert (said(found), found.extra) == ([("user", "Tea?")], {"dialog": 3})


def test_unnamed_conversations_on_one_line_get_different_names():
    found = read(json.dumps([{"conversations": [{"from": "human", "value": "Tea?"}]}] * 3), "a.json")
    assert len({each.id or each.line for each in found}) == 3


def test_a_parlai_log_keeps_its_context_and_a_datasets_labels():
    dialog = [[act("teacher", "Tea?", labels=["Please."]), act("Blender", "No.")], [act("teacher", "Oh.")]]
    (found,) = read(json.dumps({"dialog": dialog, "context": [act("context")]}), "a.jsonl")
    assert said(found) == [("user", "Tea?"), ("assistant", "No."), ("user", "Oh.")]
    assert (found.bot, found.extra) == ("Blender", {"context": [act("context")]})
    assert found.messages[0].extra == {"id": "teacher", "parlai_labels": ["Please."]}


@pytest.mark.parametrize(
    ("item", "bot", "roles"),
    [
        ({"dialog": [[act("m"), act("m")]]}, "m", ["user", "assistant"]),
        ({"dialog": [[act("m"), act("localHuman")]]}, "m", ["assistant", "user"]),
        ({"dialog": [[act("m")], [act("u"), act("m")]], "bot": "mine"}, "mine", ["assistant", "user", "assistant"]),
    ],
)
def test_a_parlai_logs_bot_is_found(item, bot, roles):
    (found,) = read(json.dumps(item), "a.jsonl")
    assert (found.bot, [message.role for message in found.messages]) == (bot, roles)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"conversations": []}, "one or more objects with 'from'"),
        ({"conversations": [{"from": "observation", "value": "4"}]}, "message 1: 'from' must be .* 'observation'"),
        ({"conversations": [{"from": "gpt", "value": None}]}, "message 1: .* text for its 'value'"),
        ({"conversations": [{"from": "gpt", "value": "a", "content": "b"}]}, "contradicts"),
        ({"dialog": ["Hi.", "Hello."]}, "a list of exchanges"),
        ({"dialog": [[act("a")]]}, "no telling which is the bot"),
        ({"dialog": [[act("a"), {"id": "b"}]]}, "message 2: .* text for its 'text'"),
        ({"dialog": [[act("a"), act("b")], [act("a"), act("c")]]}, "message 4: 'c' is a third speaker"),
    ],
)
def test_a_fault_in_a_dialect_is_named_in_its_own_words(item, cause):
    with pytest.raises(InputError, match=f"^a.jsonl, line 2: .*{cause}"):
        read("\n" + json.dumps(item), "a.jsonl")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_transcript_gives_its_headings_as_ids_and_its_texts_exactly(end):
    text = "\ufeff\nAda Conversation 1\nHuman: Note: 8:30 \n\nAda:\n## Chat 2:\nAda: One\n  two\nhuman:  see chat 3\n\n"
    first, second = read(text.replace("\n", end))
    assert [(each.id, each.bot, each.line) for each in (first, second)] == [
        ("Ada Conversation 1", "Ada", 2),
        ("Chat 2", "Ada", 6),
    ]
    assert said(first) == [("user", "Note: 8:30 "), ("assistant", "")]
    assert said(second) == [("assistant", "One\n  two"), ("user", " see chat 3")]


def test_without_headings_a_blank_line_ends_a_chat():
    found = read("User: a\nAda: b\n \n\nUser: c\nBob: d\n\nUser: e")
    assert [(each.bot, len(each.messages)) for each in found] == [("Ada", 2), ("Bob", 2), (None, 1)]


@pytest.mark.parametrize(
    ("speakers", "bot", "roles"),
    [
        (["Human 2", "Human 1"], "Human 2", ["assistant", "user"]),
        (["Alice", "Bot"], "Bot", ["user", "assistant"]),
        (["System", "User", "org/llama-3.1"], "org/llama-3.1", ["system", "user", "assistant"]),
        (["System", "User", "System"], "System", ["assistant", "user", "assistant"]),
    ],
)
def test_speakers_are_told_apart_by_name(speakers, bot, roles):
    (found,) = read("".join(f"{speaker}: Hi.\n" for speaker in speakers))
    assert (found.bot, [message.role for message in found.messages]) == (bot, roles)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A: Hi.\nB: Hello.", "line 1: either of 'A' and 'B' could be the bot"),
        ("Human: Hi.\nUser: Hello.", "line 1: either of"),
        ("Human: Hi.\nAda: Hello.\nBob: Hey.", "line 3: 'Bob' is a third speaker"),
        ("Human: Hi.\n\nAda: Hello.", "line 3: no user speaks"),
        ("Human: Hi.\nAda: One\n\ntwo\nHuman: Oh.", "line 4: 'two' is neither"),
        ("Chat 1\nChat 2\nHuman: Hi.", "line 1: there is no message under"),
        ("Tea?\n\nCoffee?", "line 2: a prompt is blank"),
        ('{"messages": []}', "looks like JSON"),
        ("bot\tcontext\treply\tsensible", "looks like a label table"),
        ("\n \n", "it is empty"),
        ("Tea?\nCafé?".encode("latin-1"), "line 2: this is not UTF-8"),
    ],
)
def test_an_ambiguous_text_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("text", ["x" * 101, "Human: Hello.\n" * 10])
def test_an_endless_line_or_chat_is_refused(monkeypatch, text):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    with pytest.raises(InputError, match=r"line 1: .* longer than 100 characters"):
        read(text)


@pytest.mark.parametrize("prompts", [["Riddle: why?", " at 8:30 ", "a\u2028b", "007"], ["Say: a", "Say: b"]])
def test_each_line_is_a_prompt_even_with_a_colon(prompts):
    assert [said(each) for each in read("\r\n".join(prompts) + "\n\n")] == [[("user", each)] for each in prompts]


@pytest.mark.parametrize(
    ("text", "replies"),
    [("a\r\n\r\nc", ["a", "", "c"]), ("a\nb\nc\n\n\n", ["a", "b", "c"]), ("\nb\n\n", ["", "b", ""])],
)
def test_a_blank_reply_keeps_its_place(text, replies):
    assert plain.replies(stream(text), 3) == replies


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\n", "has 2 for 3"),
        ("a\n\nb\nc", "has 4 for 3 contexts. A blank line, such as line 2"),
        ("\n\n\n", "empty"),
    ],
)
def test_too_few_or_too_many_replies_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        plain.replies(stream(text), 3)


def read_or_refuse(data, name):
    """What is read can also be stored, and comes back the same."""
    try:
        found = read(data, name)
    except InputError as error:
        assert str(error).encode().startswith(name.encode())
    else:
        assert read(b"".join(write_conversations(found, "jsonl")), "export.jsonl") == found


def jumbled(*pieces):
    known = st.sampled_from([piece.encode() for piece in pieces])
    return st.lists(st.one_of(known, known, known, st.text(max_size=3).map(str.encode)), max_size=25).map(b"".join)


WORDS = ["human", "gpt", "system", "user", "assistant", "localHuman", "", "\ud83d", "\0"]
KEYS = ["id", "bot", "from", "value", "text", "role", "content", "labels", "system", "messages", "dialog", "ratings"]
words = st.sampled_from(WORDS)
anything = st.recursive(
    words | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


def nearly(shape):
    """An object of that shape, perhaps with one key added or spoilt."""
    return st.builds(
        dict.__or__, st.fixed_dictionaries(shape), st.dictionaries(st.sampled_from(KEYS), anything, max_size=1)
    )


def some(items):
    return st.lists(items, min_size=1, max_size=2)


speakers = st.sampled_from(WORDS[:5])
items = st.one_of(
    nearly({"conversations": some(nearly({"from": speakers, "value": words}))}),
    nearly({"dialog": some(some(nearly({"id": words, "text": words})))}),
    nearly({"messages": some(nearly({"role": speakers, "content": words}))}),
)


@fuzzed
@given(some(items))
def test_any_json_is_read_or_refused(found):
    read_or_refuse(json.dumps(found), "a.json")


@fuzzed
@given(jumbled('{"messages":[{"role":"user","content":"a"}]}', *'[]{},:"\\\n\r\ufeff', "1e999") | st.binary())
def test_any_bytes_are_read_as_json_or_refused(data):
    read_or_refuse(data, "a.json")


@fuzzed
@given(jumbled("Human: a\n", "Ada: b\n", "System:", "Human 2:", "Chat 1\n", *"\n\r :\0\ufeff") | st.binary())
def test_any_bytes_are_read_as_text_or_refused(data):
    read_or_refuse(data, "a.txt")
    with suppress(InputError):
        assert len(plain.replies(stream(data), 2)) == 2
