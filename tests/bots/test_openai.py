import dataclasses
import json
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

import bots
from bots.transport import MAX_BYTES
from evaluation.records import InputError
from tests.openai_server import Answer, OpenAIServer, choice, completion

KEY = "sk-very-secret"
CHAT = [{"role": "assistant", "content": "Hi!"}, {"role": "user", "content": "I love tennis."}]


@pytest.fixture
def server():
    with OpenAIServer() as running:
        yield running


def ask(server, *answers, **settings):
    server.script.extend(answers)
    return bots.load({"kind": "openai", "url": server.url, "model": "m", **settings}).reply(CHAT, seed=7)


def failure(server, *answers, **settings):
    with pytest.raises(bots.BotError) as caught:
        ask(server, *answers, key=KEY, **settings)
    assert KEY not in str(caught.value)
    return caught.value


def test_only_settings_that_were_given_are_sent(server):
    reply = ask(server, Answer(" Clay or grass?\n"))
    ask(server, key=KEY, system="Be kind.", temperature=0, max_tokens=9, send_seed=False)
    bare, full = server.requests
    assert (reply.text, reply.seed, reply.revision, reply.cut_off) == (" Clay or grass?\n", 7, "scripted-1", False)
    assert (bare.path, bare.body) == ("/v1/chat/completions", {"model": "m", "messages": CHAT, "seed": 7})
    messages = [{"role": "system", "content": "Be kind."}, *CHAT]
    assert full.body == {"model": "m", "messages": messages, "temperature": 0, "max_tokens": 9}
    assert [request.headers.get("authorization") for request in server.requests] == [None, f"Bearer {KEY}"]


def test_a_strict_server_can_be_sent_alternating_roles(server):
    ask(server, alternate_roles=True)
    assert [message["role"] for message in server.requests[0].body["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize("suffix", ["/?v=1", "/chat/completions?v=1"])
def test_the_url_may_have_a_query_or_name_the_endpoint(server, suffix):
    ask(server, url=server.url + suffix)
    assert server.requests[0].path == "/v1/chat/completions?v=1"


def test_a_key_is_read_from_the_environment(server, monkeypatch):
    monkeypatch.delenv("BOT_KEY", raising=False)
    with pytest.raises(InputError, match="BOT_KEY is not set"):
        ask(server, key_env="BOT_KEY")
    monkeypatch.setenv("BOT_KEY", KEY + "\n")
    ask(server, key_env="BOT_KEY")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_bots_share_a_connection_but_no_cookies(server):
    ask(server, Answer(headers={"Set-Cookie": "account=first"}))
    ask(server, name="other")
    first, second = server.requests
    assert (second.port, second.headers.get("cookie")) == (first.port, None)


def test_requests_from_many_threads_run_at_once(server):
    server.default = lambda request: Answer(request.body["model"], delay=0.5)
    with ThreadPoolExecutor(16) as pool:
        texts = list(pool.map(lambda number: ask(server, model=str(number)).text, range(16)))
    assert texts == [str(number) for number in range(16)]
    assert server.most_at_once > 8


def test_samples_are_ranked_by_mean_logprob_with_finished_ones_first(server):
    body = completion(
        choice("short", [-2]), choice("long", [-1, -1, -1]), choice("cut", [0], "length"), choice("I love tennis", [0])
    )
    reply = ask(server, Answer(body=body), samples=4, repetition_filter=True)
    assert [(c.text, c.score) for c in reply.candidates] == [
        ("long", -1),
        ("short", -2),
        ("cut", 0),
        ("I love tennis", 0),
    ]
    assert (reply.text, server.requests[0].body["n"], server.requests[0].body["logprobs"]) == ("long", 4, True)


@pytest.mark.parametrize(
    ("choices", "cause"), [([choice("a"), choice("b")], "no logprobs"), ([choice("a", [-1])], "1 of the 2 samples")]
)
def test_samples_that_cannot_be_ranked_fail_for_good(server, choices, cause):
    error = failure(server, Answer(body=completion(*choices)), samples=2)
    assert cause in str(error) and not error.retry


@pytest.mark.parametrize(
    ("given", "text", "thinking", "cut_off"),
    [
        (choice("<think>Hmm.</think>\n\nYes."), "Yes.", "Hmm.", False),
        (choice("Hmm.\n</think>\n\nYes."), "Yes.", "Hmm.", False),
        (choice("<think>Hmm", finish="length"), "", "Hmm", True),
        (choice("Yes.", reasoning_content="Hmm."), "Yes.", "Hmm.", False),
        (choice(None, finish="length", reasoning="Hmm"), "", "Hmm", True),
        (choice("Use <think> and </think> tags."), "Use <think> and </think> tags.", None, False),
        (choice(None, refusal="No."), "No.", None, False),
        (choice([{"type": "text", "text": "Yes."}]), "Yes.", None, False),
        (choice(""), "", None, False),
        (choice("a\0\ud83d", [float("-inf")]), "a\ufffd\ufffd", None, False),
    ],
)
def test_the_text_is_told_from_the_thinking_and_can_be_stored(server, given, text, thinking, cut_off):
    reply = ask(server, Answer(body=completion(given)))
    stored = json.loads(json.dumps(dataclasses.asdict(reply), allow_nan=False))
    assert (stored["text"], stored["thinking"], stored["cut_off"]) == (text, thinking, cut_off)


@pytest.mark.parametrize(("status", "retry"), [(400, False), (401, False), (404, False), (429, True), (503, True)])
def test_an_error_status_is_reported_once_and_without_the_key(server, status, retry):
    error = failure(server, Answer(status=status, body={"error": {"message": f"No good: {KEY}"}}))
    assert (f"HTTP {status}" in str(error), error.retry, len(server.requests)) == (True, retry, 1)
    assert ("No good" in str(error)) == (status != 401)


def test_retry_after_is_read_as_seconds_or_a_date(server):
    headers = ["12", formatdate(time.time() + 100, usegmt=True), "soon", "nan", "-5", "1e99"]
    waits = [failure(server, Answer(status=429, headers={"Retry-After": header})).retry_after for header in headers]
    assert waits == [12, pytest.approx(100, abs=10), None, None, 0, 3600]


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        b"",
        b"\xff",
        [],
        {},
        completion(),
        {"choices": [3]},
        completion({"message": {}}),
        completion(choice(5)),
    ],
)
def test_a_body_that_is_no_completion_can_be_retried(server, body):
    error = failure(server, Answer(body=body))
    assert "not a chat completion" in str(error) and error.retry


@pytest.mark.parametrize("answer", [Answer(delay=30), Answer(drip=0.1)])
def test_the_timeout_covers_the_whole_request(server, answer):
    start = time.monotonic()
    error = failure(server, answer, timeout=0.3)
    assert "within 0.3 seconds" in str(error) and error.retry
    assert time.monotonic() - start < 3
    assert ask(server, Answer("Back.")).text == "Back."


def test_a_redirect_is_not_followed(server):
    error = failure(server, Answer(status=307, headers={"Location": server.url + "/elsewhere"}))
    assert ("redirected" in str(error), error.retry, len(server.requests)) == (True, False, 1)


def test_a_huge_answer_is_refused(server):
    assert "larger than 16 MB" in str(failure(server, Answer(body=b" " * (MAX_BYTES + 1))))


def test_a_server_that_hangs_up_or_has_stopped_can_be_retried():
    with OpenAIServer() as server:
        hung_up = failure(server, Answer(hang_up=True))
    stopped = failure(server)
    assert "broke" in str(hung_up) and hung_up.retry
    assert "Could not connect" in str(stopped) and stopped.retry
