import json

import pytest

import bots
from evaluation.records import InputError

CONTEXT = [{"role": "user", "content": "Café?"}]


def recording(reply):
    return {"id": "c1", "messages": [*CONTEXT, {"role": "assistant", "content": reply}]}


@pytest.mark.parametrize(
    ("said", "reply"), [("Why? Tell me.", "I don't know"), ("好吗？", "I don't know"), ("I see.", "ok"), ("", "ok")]
)
def test_genericbot_does_not_know_the_answer_to_a_question_and_agrees_with_the_rest(said, reply):
    assert bots.load({"kind": "generic"}).reply([*CONTEXT, {"role": "user", "content": said}]).text == reply


def test_a_recorded_reply_is_found_by_its_context_whatever_the_system_prompt():
    bot = bots.load({"kind": "recorded", "replies": [recording("Yes."), recording("No.")]})
    assert [bot.reply([{"role": "system", "content": "x"}, *CONTEXT], seed).text for seed in (0, 1)] == ["Yes.", "No."]


def test_a_context_with_no_recording_fails_for_good():
    with pytest.raises(bots.BotError, match="No reply was recorded") as caught:
        bots.load({"kind": "recorded", "replies": [recording("Yes.")]}).reply([{"role": "user", "content": "Tea?"}])
    assert not caught.value.retry


def test_a_file_of_replies_is_read_again_when_it_changes(tmp_path):
    path = tmp_path / "replies.jsonl"
    for text in ("Yes.", "No,\nthanks."):
        path.write_text(json.dumps(recording(text)) + "\n")
        assert bots.load({"kind": "recorded", "replies": str(path)}).reply(CONTEXT).text == text


def test_a_missing_or_unfinished_file_is_refused(tmp_path):
    path = tmp_path / "replies.jsonl"
    with pytest.raises(InputError, match="cannot read"):
        bots.load({"kind": "recorded", "replies": str(path)})
    path.write_text(f"{json.dumps(recording('Yes.'))}\n{json.dumps({'messages': CONTEXT})}\n")
    with pytest.raises(InputError, match="line 2"):
        bots.load({"kind": "recorded", "replies": str(path)})
