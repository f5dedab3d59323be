"""Every fault of this mode, one straight after another, under one crowd."""

import copy
import time

import pytest

from benchmarks.faults.audit import Kind, audit
from benchmarks.faults.catalogue import faults_in
from benchmarks.faults.disk import can_mount
from benchmarks.faults.run import Plan, started
from tests.running_site import PRODUCTION


@pytest.fixture(scope="module")
def aftermath():
    faults = faults_in(PRODUCTION, with_disk=can_mount())
    with started(Plan(PRODUCTION, [faults], people=3, outage=0, seed=1, door=False)) as run:
        [outcome] = run.outcomes()
        logs = run.scene.site.logs()
    print(outcome, logs[-20_000:], sep="\n")
    return run, outcome


def test_nothing_is_lost_or_doubled_and_every_chat_resumes(aftermath):
    run, outcome = aftermath
    assert outcome.breaches == set()
    assert len(run.ledger.acknowledged("labels")) > 20 and len(run.ledger.acknowledged("messages")) > 10


def test_sockets_push_replies_again(aftermath):
    _, outcome = aftermath
    assert outcome.pace.pushed > 0


def test_a_full_disk_was_among_the_faults_and_failed_calls(aftermath):
    if not can_mount():
        pytest.skip("A tmpfs can't be mounted: run as root, or under `unshare -rm`.")
    _, outcome = aftermath
    assert "HTTP 503" in outcome.proofs["fill-disk"]


def lose_a_label(chat, ledger):
    chat[2]["labels"].clear()


def double_a_label(chat, ledger):
    chat[2]["labels"] *= 2


def change_a_label(chat, ledger):
    chat[2]["labels"][0]["sensible"] ^= True


def lose_an_exchange(chat, ledger):
    del chat[1:3]


def double_a_message(chat, ledger):
    chat.append(chat[1])


def lose_the_last_reply(chat, ledger):
    del chat[2:]


def double_a_reply(chat, ledger):
    chat.insert(3, chat[2] | {"labels": []})


def answer_something_else(chat, ledger):
    chat[2]["content"] = "About nothing."


def show_a_stranger(chat, ledger):
    ledger.seen.append(("stranger", (("user", chat[1]["content"]),), 0))


@pytest.mark.parametrize(
    ("damage", "kinds"),
    [
        (lose_a_label, {Kind.LOST}),
        (double_a_label, {Kind.DOUBLED, Kind.OVER}),
        (change_a_label, {Kind.ALTERED}),
        (lose_an_exchange, {Kind.LOST}),
        (double_a_message, {Kind.DOUBLED}),
        (lose_the_last_reply, {Kind.UNANSWERED}),
        (double_a_reply, {Kind.DOUBLED}),
        (answer_something_else, {Kind.MISANSWERED}),
        (show_a_stranger, {Kind.CROSSED}),
    ],
)
def test_the_audit_notices_damage_to_the_real_records(aftermath, damage, kinds):
    run, _ = aftermath
    ledger, stored = copy.deepcopy((run.ledger, run.stored))
    labelled = {call.text for call in ledger.acknowledged("labels")}
    chats = (each["messages"] for each in stored[1].conversations)
    damage(next(chat for chat in chats if len(chat) > 2 and chat[2]["content"] in labelled), ledger)
    found = audit(ledger, stored, "", time.monotonic()) - run.known
    assert kinds <= {breach.kind for breach in found}


def test_the_audit_notices_a_key_in_the_log(aftermath):
    run, _ = aftermath
    found = audit(run.ledger, run.stored, f"Sent {run.scene.bots.key}", time.monotonic()) - run.known
    assert found == {(Kind.LEAKED, run.scene.bots.key)}
