import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.openai_server import Answer, choice, completion
from tests.running_site import GENERIC, eventually, hosted
from tests.webapp.in_process import YES


def chats(site, bots=(GENERIC,), least=1, most=3, **fields):
    return site.campaign(kind="interactive", bots=list(bots), bot_turns={"min": least, "max": most}, **fields)


def test_a_chat_opens_with_a_greeting_and_runs_from_seven_to_fourteen_labelled_turns(site):
    campaign = site.campaign(kind="interactive", bots=[GENERIC], conversations_per_participant=2)
    person = campaign.join()
    assert (person.step, person.reply) == ("write", "Hi!")
    for _ in range(7):
        person.call("finish", 409)
        person.exchange()
    second = person.call("finish")
    assert (len(second["turns"]), second["progress"]["done"]) == (1, 1)
    assert person.call("finish") == second
    assert [person.exchange()["step"] for _ in range(14)] == ["write"] * 13 + ["done"]
    assert [(len(chat["messages"]), chat["ending"]) for chat in campaign.conversations()] == [
        (15, "finished"),
        (29, "finished"),
    ]
    assert len(campaign.labels()) == 21


def test_a_reply_must_be_labelled_before_the_next_message_and_a_repeated_message_is_stored_once(site, bot_server):
    person = chats(site, [hosted(bot_server)]).join()
    greeting = person.state["turns"][0]["id"]
    person.write("How are you?")
    person.call("messages", after=greeting, text="How are you?")
    person.call("messages", 409, after=greeting, text="Something else")
    person.wait()
    person.write("Too soon", status=409)
    person.label()
    person.call("messages", after=greeting, text="How are you?")
    assert [turn["text"] for turn in person.state["turns"]] == ["Hi!", "How are you?", "That sounds lovely."]
    assert len(bot_server.requests) == 1


def test_calls_that_race_in_many_chats_are_stored_once_and_keep_to_the_bot_s_concurrency(site, bot_server):
    bot_server.default = lambda request: Answer(f"Re: {request.body['messages'][-1]['content']}", delay=0.05)
    campaign = chats(site, [hosted(bot_server, concurrency=2)], most=2, conversations_per_participant=1)
    people = [campaign.join() for _ in range(8)]

    def thrice(path, body_of):
        calls = [(person, body_of(person)) for person in people for _ in range(3)]
        with ThreadPoolExecutor(len(calls)) as pool:
            list(pool.map(lambda call: call[0].call(path, **call[1]), calls))
        return [person.wait()["step"] for person in people]

    for ending in ("write", "done"):
        thrice("messages", lambda person: {"after": person.state["turns"][-1]["id"], "text": person.name})
        assert thrice("labels", lambda person: {"turn": person.state["ask"], "answers": YES}) == [ending] * 8
    assert Counter(row["reply"] for row in campaign.labels()) == {f"Re: {person.name}": 2 for person in people}
    assert (len(bot_server.requests), bot_server.most_at_once) == (16, 2)


def test_bots_are_dealt_evenly_and_never_beyond_their_number(site):
    bots = [{"name": name, "kind": "generic"} for name in "abc"]
    campaign = chats(site, bots, most=1, conversations_per_bot=2, conversations_per_participant=1)
    people = [campaign.join() for _ in range(3)]
    assert [bot["running_chats"] for bot in campaign.get("progress/")["bots"]] == [1, 1, 1]
    people += [campaign.join() for _ in range(3)]
    late = campaign.join()
    assert late.state["reason"] == "held"
    for person in people:
        person.exchange()
    assert late.call("state")["reason"] == "full"
    assert Counter(row["bot"] for row in campaign.labels()) == {"a": 2, "b": 2, "c": 2}


def test_a_quick_bot_s_reply_is_held_as_long_as_the_slow_one_takes_from_the_very_first(site, bot_server):
    bot_server.default = Answer(delay=0.8)
    campaign = chats(site, [GENERIC, hosted(bot_server)], conversations_per_participant=1)
    people = [campaign.join(), campaign.join()]
    for person in people * 2:
        started = time.monotonic()
        waiting = person.write()
        person.call("skip", 409, turn=waiting["turns"][0]["id"])
        while person.call("state")["step"] == "wait":
            assert person.state == waiting
            time.sleep(0.05)
        assert time.monotonic() - started >= 0.8
        person.label()


def test_a_bot_that_needs_retries_slows_the_others_as_much(site, bot_server):
    campaign = chats(site, [GENERIC, hosted(bot_server)], conversations_per_participant=1)
    eventually(lambda: all(bot["reply_seconds"] for bot in campaign.get("progress/")["bots"]))
    people = [campaign.join(), campaign.join()]
    bot_server.script.append(Answer(status=429))
    for person in people:
        person.exchange()
    for person in people:
        started = time.monotonic()
        person.exchange()
        assert time.monotonic() - started >= 1


def test_a_bot_that_could_not_be_timed_gets_no_chats_until_it_is(site, bot_server):
    bot_server.script.append(Answer(status=401))
    campaign = chats(site, [GENERIC, hosted(bot_server)])
    eventually(lambda: campaign.progress_of("hosted")["broken"])
    campaign.join(), campaign.join()
    assert campaign.progress_of("generic")["running_chats"] == 2
    campaign.post("retry/")
    eventually(lambda: campaign.progress_of("hosted")["reply_seconds"])
    campaign.join()
    assert campaign.progress_of("hosted")["running_chats"] == 1


def test_a_late_last_label_finishes_a_chat_that_had_been_given_up(site):
    campaign = chats(site, most=1, conversations_per_bot=1, conversations_per_participant=1, hold_minutes=0.02)
    late = campaign.join()
    late.write()
    late.wait()
    eventually(lambda: campaign.progress_of("generic")["abandoned"])
    campaign.join()
    assert late.label()["ending"] == "finished"
    report = campaign.get("report/")
    assert (report["bots"][0]["abandoned"], report["protocol"]) == (0, "interactive")


def test_the_socket_pushes_nothing_until_a_held_reply_is_due(site):
    person = chats(site, reply_delay=1).join()
    with site.socket() as socket:
        socket.send(json.dumps({"token": person.token}))
        assert json.loads(socket.recv(10)) == person.state
        started = time.monotonic()
        person.write("Are you there?")
        pushed = json.loads(socket.recv(10))
        assert time.monotonic() - started >= 1
    assert (pushed["step"], pushed) == ("label", person.call("state"))


def test_a_socket_with_a_bad_token_is_closed(site):
    with site.socket() as socket:
        socket.send(json.dumps({"token": "1_p-0.guess"}))
        assert list(socket) == []


def test_an_abandoned_chat_s_labels_count_and_its_place_is_freed(site):
    campaign = chats(site, least=3, conversations_per_bot=1, hold_minutes=0.03)
    leaver = campaign.join()
    leaver.exchange(sensible=False)
    eventually(lambda: campaign.progress_of("generic")["abandoned"], 8)
    bot = campaign.get("report/")["bots"][0]
    assert (bot["turns"], bot["sensibleness"]["value"], bot["chats"], bot["abandoned"]) == (1, 0, 1, 1)
    campaign.request("PATCH", json={"hold_minutes": 10})
    assert campaign.join().step == "write"
    assert leaver.call("state")["ending"] == "no_more_work"


def test_someone_idle_finds_their_reply_and_goes_on(site, bot_server):
    bot_server.default = Answer(delay=2.5)
    campaign = chats(site, [hosted(bot_server)], least=3, hold_minutes=0.02)
    person = campaign.join()
    person.write()
    eventually(lambda: campaign.progress_of("hosted")["abandoned"])
    campaign.request("PATCH", json={"hold_minutes": 10})
    assert (person.call("state")["step"], person.reply) == ("label", "That sounds lovely.")
    assert len(person.label()["turns"]) == 3
    assert campaign.progress_of("hosted")["abandoned"] == 0


def test_leaving_chats_is_bounded_and_earns_no_code_by_itself(site):
    person = chats(site, conversations_per_participant=1).join()
    for _ in range(3):
        person.call("skip", turn=person.state["turns"][0]["id"])
    assert (person.state["reason"], person.state["code"]) == ("nothing_left", None)


def test_closing_ends_a_chat_with_a_code_and_does_not_blame_the_bot(site):
    campaign = chats(site, least=3)
    person = campaign.join()
    person.exchange()
    campaign.post("close/")
    assert person.write()["code"]
    assert campaign.get("report/")["bots"][0]["abandoned"] == 0


def test_a_passing_fault_is_retried_unseen(site, bot_server):
    bot_server.script.extend([Answer(status=429), Answer(body=b"nonsense")])
    campaign = chats(site, [hosted(bot_server)])
    person = campaign.join()
    assert person.exchange()["turns"][-1]["text"] == "That sounds lovely."
    assert [failure["count"] for failure in campaign.get("progress/")["failures"]] == [1, 1]


def test_when_a_bot_keeps_timing_out_the_person_is_told_and_gets_a_code(site, bot_server):
    bot_server.default = Answer(delay=30)
    campaign = chats(site, [hosted(bot_server, "zebra", timeout=0.2)], hold_minutes=0.04)
    person = campaign.join()
    person.write()
    state = person.wait()
    assert (state["step"], state["ending"], len(bot_server.requests)) == ("done", "bot_failed", 3)
    assert state["code"] and "zebra" not in json.dumps(state)
    assert campaign.get("report/")["bots"][0]["failures"] == 1


def test_a_bot_that_fails_chat_after_chat_gets_no_more_until_it_is_retried(site, bot_server):
    bot_server.default = Answer(status=401)
    campaign = chats(site, [hosted(bot_server)])
    for _ in range(5):
        person = campaign.join()
        person.write()
        person.wait()
    late = campaign.join()
    assert late.state["reason"] == "broken"
    eventually(lambda: len(bot_server.requests) == 6 and not campaign.progress_of("hosted")["warming_up"])
    bot_server.default = Answer()
    assert late.call("state")["reason"] == "broken"
    campaign.post("retry/")
    eventually(lambda: late.call("state")["step"] == "write")


def test_messages_that_a_bot_s_server_refuses_do_not_stop_the_bot(site, bot_server):
    bot_server.default = lambda request: Answer(
        status=400 if "Rude" in request.body["messages"][-1]["content"] else 200
    )
    campaign = chats(site, [hosted(bot_server)])
    for person in [campaign.join() for _ in range(5)]:
        person.write("Rude!")
        assert person.wait()["ending"] == "bot_failed"
    late = campaign.join()
    eventually(lambda: late.call("state")["step"] == "write")


def test_replies_are_unaltered_and_those_that_are_cut_off_or_name_the_bot_are_counted(site, bot_server):
    bot_server.script.extend(
        [Answer("I am Zebra,\nby the way."), Answer(""), Answer(body=completion(choice("And", finish="length")))]
    )
    campaign = chats(site, [hosted(bot_server, "zebra")])
    person = campaign.join()
    for _ in range(3):
        person.exchange()
    assert [row["reply"] for row in campaign.labels()] == ["I am Zebra,\nby the way.", "", "And"]
    assert (campaign.progress_of("zebra")["named_itself"], campaign.get("report/")["bots"][0]["cut_off"]) == (1, 1)
    assert campaign.get("conversations/", named_itself=True)["count"] == 1


def test_half_an_emoji_and_a_nul_are_replaced_on_entry_and_every_export_works(site):
    campaign = chats(site)
    campaign.join().exchange("a\ud83d b\0 é")
    assert campaign.conversations()[0]["messages"][1]["content"] == "a\ufffd b\ufffd é"
    assert len(campaign.labels()) == 1
    assert campaign.request("GET", "export/?format=parquet").content.startswith(b"PAR1")


def test_an_empty_or_overlong_message_is_refused(site):
    person = chats(site).join()
    assert "empty" in person.write(" ", status=400)["detail"]
    assert "2000" in person.write("x" * 2001, status=400)["detail"]
    assert "64 KB" in person.write("x" * 70_000, status=413)["detail"]
