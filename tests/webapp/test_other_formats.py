"""Other tools' files as a campaign's data."""

import io
import json

import pytest

import bots
from bots.pools import read_pool
from evaluation.records import InputError
from tests.running_site import GENERIC, UNCHECKED
from webapp.actions.accounts import researcher_named
from webapp.actions.creating import create_campaign
from webapp.definition import from_web
from webapp.models import Item, Turn

pytestmark = [pytest.mark.django_db, pytest.mark.one_mode]

BY_LINE = {"contexts": "prompts.txt", "bots": [{"name": "ncm", "kind": "recorded", "replies": "ncm.txt"}]}
TRANSCRIPT = "Human: Tea?\nAda: Please.\n\nHuman: Milk?\nAda: No."
GREETING = {"messages": [{"role": "system", "content": "Be kind."}, {"role": "assistant", "content": "Welcome!"}]}
EXCHANGE = {"conversations": [{"from": "human", "value": "Tea?"}, {"from": "gpt", "value": "Please."}]}


def create(fields, **files):
    def opener(name):
        return io.BytesIO(files[name.split(".")[0]].encode()), name

    definition = from_web({"slug": "study", "metrics": [], **UNCHECKED, **fields}, opener)
    return create_campaign(researcher_named("ada"), definition)


def chats():
    found = {}
    for bot, name, text in Turn.objects.order_by("position").values_list(
        "conversation__bot__name", "conversation__name", "text"
    ):
        found.setdefault((bot, name), []).append(text)
    return found


def test_a_repeated_prompt_keeps_each_of_its_replies():
    create(BY_LINE, prompts="Tea?\nMilk?\nTea?", ncm="a\nb\nc")
    assert [chats()["ncm", f"line-{line}"][-1] for line in (1, 2, 3)] == ["a", "b", "c"]


def test_replies_are_matched_to_prompts_by_line():
    create(BY_LINE, prompts="Tea?\nMilk?\nSugar?\n", ncm="Please.\r\n\r\nTwo.")
    assert chats() == {
        ("ncm", "line-1"): ["Tea?", "Please."],
        ("ncm", "line-2"): ["Milk?", ""],
        ("ncm", "line-3"): ["Sugar?", "Two."],
    }


def test_a_transcript_of_replies_is_matched_by_context():
    create(BY_LINE, prompts="Milk?\nTea?", ncm=TRANSCRIPT)
    assert chats() == {("ncm", "line-1"): ["Milk?", "No."], ("ncm", "line-2"): ["Tea?", "Please."]}


@pytest.mark.parametrize(
    ("fields", "replies", "message"),
    [
        (BY_LINE, "a\nb", "^ncm.txt: .* has 2 for 3 contexts"),
        ({"bots": [{"kind": "human"}], "contexts": [GREETING]}, "", "no message for a person to answer"),
        ({"bots": BY_LINE["bots"], "compare_with": ["earlier"]}, "a", "its own file of contexts"),
        ({"conversations": "prompts.txt"}, "", "line 1: there is no assistant reply"),
        ({"conversations": [GREETING]}, "", "only greetings"),
    ],
)
def test_what_cannot_be_matched_or_labelled_is_refused(fields, replies, message):
    with pytest.raises(InputError, match=message):
        create(fields, prompts="Tea?\nMilk?\nTea?", ncm=replies)


def test_a_chat_with_only_a_greeting_is_kept_and_not_labelled():
    create({"conversations": "chats.json"}, chats=f"{json.dumps(GREETING)}\n{json.dumps(EXCHANGE)}")
    assert chats() == {("bot", "line-1"): ["Be kind.", "Welcome!"], ("bot", "line-2"): ["Tea?", "Please."]}
    assert list(Item.objects.values_list("conversation__name", "position")) == [("line-2", 1)]


def test_a_bot_speaks_first_after_a_system_message_alone():
    create({"contexts": [GREETING], "bots": [GENERIC]})
    assert list(Turn.objects.order_by("position").values_list("role", flat=True)) == ["system", "assistant"]


def test_one_reply_a_line_is_refused_outside_a_campaign(tmp_path):
    (path := tmp_path / "ncm.txt").write_text("Please.\n")
    with pytest.raises(InputError, match="only in a campaign"):
        bots.load({"kind": "recorded", "replies": str(path)})


def test_a_pool_takes_a_transcripts_replies_but_a_list_of_facts_whole():
    assert read_pool(io.BytesIO(TRANSCRIPT.encode()), "a.txt", "replies").texts == ("Please.", "No.")
    assert read_pool(io.BytesIO(b"Human: a primate\nCat: a pet"), "a.txt", "knowledge").texts == (
        "Human: a primate",
        "Cat: a pet",
    )
