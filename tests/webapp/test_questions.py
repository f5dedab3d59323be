import random

import pytest

from tests.running_site import GENERIC, QUESTIONS, Campaign, contexts, eventually, new_slug, recorded

ABOUT_A_TURN = {"sensible": True, "specific": True, "kind": False, "fault": "Dull"}


def answer(person, status=200, **answers):
    return person.call("labels", status, turn=person.state["ask"], answers=answers)


def chats(site, **fields):
    rules = {"bot_turns": {"min": 2, "max": 2}, "conversations_per_participant": 1}
    return site.campaign(kind="interactive", bots=[GENERIC], questions=["overall"], **rules | fields)


def test_a_recorded_chat_is_rated_after_its_turns(site):
    campaign = site.campaign(conversations=recorded(1, turns=2), questions=QUESTIONS)
    person = campaign.join()
    assert [question["name"] for question in person.state["questions"]] == list(ABOUT_A_TURN)
    answer(person, **ABOUT_A_TURN)
    answer(person, sensible=False, kind=True, fault="Dull")
    assert (person.step, len(person.state["turns"])) == ("rate", 4)
    assert answer(person, overall=4, remark=" ")["ending"] == "finished"
    chat = campaign.conversations()[0]
    gated = chat["messages"][3]["labels"][0]
    assert (gated["specific"], gated["kind"], "fault" in gated) == (False, True, False)
    assert (chat["ratings"][0]["overall"], "remark" in chat["ratings"][0]) == (4, False)
    ratings = campaign.get("report/")["bots"][0]["ratings"]
    values = {name: estimate["value"] for name, estimate in ratings.items()}
    assert values == {"overall": 4, "kind": 0.5, "fault: Dull": 1, "fault: <b>Rude</b>": 0}


def test_each_generated_reply_and_its_conversation_get_exactly_their_raters(site):
    campaign = site.campaign(
        bots=[GENERIC], contexts=contexts(3), questions=["overall"], raters=2, items_per_participant=3
    )
    while (person := campaign.join()).wait()["step"] != "unavailable":
        while person.step != "done":
            person.label() if person.step == "label" else answer(person, overall=3)
    counts = [(len(chat["messages"][1]["labels"]), len(chat["ratings"])) for chat in campaign.conversations()]
    assert counts == [(2, 2)] * 3
    assert (campaign.progress_of("generic")["done"], campaign.progress_of("generic")["wanted"]) == (12, 12)


def test_a_live_chat_is_rated_when_it_ends_and_the_rating_can_be_corrected(site):
    campaign = chats(site)
    person = campaign.join()
    person.exchange()
    ask = person.exchange()["ask"]
    assert (person.step, person.call("finish")["step"]) == ("rate", "rate")
    assert answer(person, overall=2)["ending"] == "finished"
    assert person.call("last-answer")["answers"] == {"overall": 2}
    person.call("labels", turn=ask, answers={"overall": 5})
    bot = campaign.get("report/")["bots"][0]
    assert (bot["turns"], bot["ratings"]["overall"]["value"]) == (2, 5)


def test_a_chat_that_is_left_early_is_rated_too_unless_that_is_skipped(site):
    campaign = chats(site)
    person = campaign.join()
    for rates in (True, False):
        person.exchange()
        assert person.call("skip", turn=person.state["turns"][-1]["id"])["step"] == "rate"
        answer(person, overall=1) if rates else person.call("skip", turn=person.state["ask"])
        assert person.step == "write"
    bot = campaign.get("report/")["bots"][0]
    assert (bot["abandoned"], bot["rated"]["overall"]) == (2, 1)


def test_closing_a_campaign_still_has_a_running_chat_rated(site):
    campaign = chats(site)
    person = campaign.join()
    person.exchange()
    campaign.post("close/")
    assert person.call("state")["step"] == "rate"
    assert answer(person, overall=3)["code"]


def test_nobody_starts_with_the_rating_of_a_chat_whose_turns_are_open(site):
    campaign = site.campaign(conversations=recorded(40, turns=2), questions=["overall"], raters=100)
    assert {campaign.join().step for _ in range(100)} == {"label"}


def test_someone_who_goes_idle_before_rating_is_asked_on_their_return(site):
    campaign = chats(site, bot_turns={"min": 1, "max": 1}, hold_minutes=0.03)
    person = campaign.join()
    before = person.exchange()
    eventually(lambda: campaign.get("progress/")["participants"]["active"] == 0)
    assert person.call("state") == before


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"kind": None}, "answers.kind: is required"),
        ({"kind": 1}, "answers.kind: should be a valid boolean"),
        ({"fault": "Other"}, "answers.fault: should be one of Dull"),
        ({"overall": 3}, "answers.overall: that was not asked"),
    ],
)
def test_a_bad_answer_is_refused(site, answers, cause):
    person = site.campaign(conversations=recorded(1), questions=QUESTIONS).join()
    assert cause in answer(person, 400, **ABOUT_A_TURN | answers)["detail"]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"name": "Rater"}, "the name Rater is taken"),
        ({"name": "two words"}, "should be letters"),
        ({"type": "choice", "options": ["a", "a"]}, "different options"),
        ({"type": "scale", "min": 5, "max": 5}, "2 to 11 steps"),
        ({"only_if": "absent"}, "only_if should name an earlier yes/no question"),
        ({"type": "text", "about": "conversation"}, "can't be the only question"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(site, question, cause):
    fields = {"slug": new_slug(), "conversations": recorded(1), "questions": [{"name": "q", "text": "?"} | question]}
    assert cause in site.api.post("campaigns/", json=fields).json()["detail"]


def test_every_kind_of_answer_survives_export_and_import(site):
    chance = random.Random(0)
    mood = {"name": "mood", "text": "Mood?", "type": "choice", "options": ["Yes", "=Calm"], "about": "conversation"}
    campaign = site.campaign(conversations=recorded(6, "ab", turns=2), questions=[*QUESTIONS, mood], raters=3)
    for _ in range(3):
        person = campaign.join()
        while person.step == "label":
            fault = chance.choice(["Dull", "<b>Rude</b>"])
            if answer(person, **ABOUT_A_TURN | {"kind": chance.random() < 0.5, "fault": fault})["step"] == "rate":
                remark = chance.choice(["5", f"Remark {chance.random()}"])
                answer(person, overall=chance.randint(1, 5), mood=chance.choice(mood["options"]), remark=remark)
    ratings = [bot["ratings"] for bot in campaign.get("report/")["bots"]]
    assert len(ratings[0]) == 6 and all(estimate["low"] is not None for estimate in ratings[0].values())
    for format in ("csv", "jsonl", "parquet"):
        again = Campaign(site, new_slug())
        again.request(
            "POST",
            "import/",
            files={"files": (f"a.{format}", campaign.request("GET", f"export/?format={format}").content)},
        )
        assert [bot["ratings"] for bot in again.get("report/")["bots"]] == ratings


def test_a_question_says_which_way_a_metric_should_go(site):
    scale = {"text": "?", "type": "scale"}
    questions = [{"name": "warm", **scale}, {"name": "rude", "better": "lower", **scale}, {"name": "asks", "text": "?"}]
    campaign = site.campaign(conversations=recorded(3), questions=questions)
    person = campaign.join()
    while person.step == "label":
        answer(person, sensible=False, warm=1, rude=2, asks=True)
    scores = "bot,conversation,mine\nalpha,c0,1\nalpha,c1,2\nalpha,c2,3"
    campaign.request("POST", "uploaded-scores/", files={"file": ("mine.csv", scores)})
    signs = {
        row["target"]: row["good_sign"] for row in campaign.get("report/")["correlations"] if row["metric"] == "mine"
    }
    assert (signs["warm"], signs["rude"], signs["asks"]) == (1, -1, None)


def test_a_slip_among_a_rating_s_numbers_refuses_the_import(site):
    table = "bot,conversation,context,reply,sensible,overall\nb,1,Hi,,,4\nb,2,Ho,,,4x\n"
    refused = Campaign(site, new_slug()).request("POST", "import/", 400, files={"files": ("a.csv", table)})
    assert "line 3: the rating 'overall' has both numbers and text" in refused.text
