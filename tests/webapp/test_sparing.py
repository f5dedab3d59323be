"""Labels that need not be paid for: votes that can change nothing, and a second copy of a reply."""

import random
from collections import Counter

import pytest

from evaluation.records import InputError
from tests.running_site import GENERIC, contexts, recorded
from tests.webapp.in_process import (
    NO,
    YES,
    imported_again,
    label_with,
    look,
    newcomer,
    numbered,
    open_campaign,
    open_chats,
    recording,
    report_of,
)
from webapp.actions import excluding, work
from webapp.actions.campaigns import change_settings
from webapp.models import Label
from webapp.queries.progress import progress_of

pytestmark = pytest.mark.django_db
VAGUE = {"sensible": True, "specific": False}


def fill(campaign, votes):
    """Each reply gets its own list of answers, in order, for as long as it is dealt."""
    given = Counter()

    def next_vote(reply):
        given[reply] += 1
        return votes[reply][given[reply] - 1]

    while label_with(newcomer(campaign), next_vote):
        pass
    return given


def test_a_reply_is_labelled_only_until_both_majorities_stand():
    votes = {
        "a 0": [YES] * 5,
        "a 1": [NO, NO, NO, YES, YES],
        "a 2": [YES, YES, VAGUE, YES, NO],
        "a 3": [YES, NO, YES, NO, VAGUE],
    }
    campaign = open_campaign(bots=[numbered("a", 4)], contexts=contexts(4), stop_when_settled=True)
    assert fill(campaign, votes) == {"a 0": 3, "a 1": 3, "a 2": 4, "a 3": 5}
    report = report_of(campaign)
    assert [report["bots"][0][target]["value"] for target in ("sensibleness", "specificity")] == [0.75, 0.5]
    assert report["vote_rule"] == "majority of 5 raters, stopping once it is settled"
    assert report["agreement"]["sensible"]["pairs"] == pytest.approx(10 / 12)  # of the first three votes
    assert [progress_of(campaign)["bots"][0][key] for key in ("done", "wanted")] == [15, 15]


def test_the_scores_are_the_full_protocol_s_and_an_export_imports_to_the_same_report():
    chance = random.Random(0)
    weights = {f"a {n}": chance.choice([(8, 1, 1), (1, 1, 8), (1, 1, 1)]) for n in range(40)}
    votes = {reply: chance.choices([YES, VAGUE, NO], each, k=5) for reply, each in weights.items()}
    fields = {"bots": [numbered("a", 40)], "contexts": contexts(40)}
    full, settled = open_campaign("full", **fields), open_campaign("settled", stop_when_settled=True, **fields)
    assert sum(fill(settled, votes).values()) < sum(fill(full, votes).values()) == 200
    report = report_of(settled)
    assert report["bots"][0]["ssa"]["value"] == report_of(full)["bots"][0]["ssa"]["value"]
    for format in ("csv", "jsonl"):
        again = imported_again(settled, format)
        assert (again["bots"][0]["ssa"], again["agreement"]) == (report["bots"][0]["ssa"], report["agreement"])


def test_a_correction_or_an_exclusion_can_unsettle_a_reply_and_turning_the_rule_off_fills_it():
    campaign = open_campaign(conversations=recorded(1), stop_when_settled=True)
    people = [newcomer(campaign) for _ in range(3)]
    asks = [look(person)["ask"] for person in people]
    assert look(newcomer(campaign))["reason"] == "held"
    for person, ask in zip(people, asks, strict=True):
        work.label(person, ask, YES)
    assert look(newcomer(campaign))["reason"] == "full"
    work.label(people[0], asks[0], NO)
    assert [len(label_with(newcomer(campaign), lambda _: YES)) for _ in range(2)] == [1, 0]
    excluding.exclude(people[1], "careless")
    assert [len(label_with(newcomer(campaign), lambda _: YES)) for _ in range(2)] == [1, 0]
    change_settings(campaign, {"stop_when_settled": False})
    assert [len(label_with(newcomer(campaign), lambda _: YES)) for _ in range(2)] == [1, 0]


def test_five_people_who_work_at_once_are_enough_to_settle_every_reply():
    campaign = open_campaign(conversations=recorded(6), stop_when_settled=True)
    people = {newcomer(campaign): answers for answers in (YES, NO, YES, NO, YES)}
    for _ in range(12):
        for person, answers in people.items():
            if (state := look(person))["step"] == "label":
                work.label(person, state["ask"], answers)
    assert report_of(campaign)["settling"]["unsettled"] == 0


@pytest.mark.parametrize("source", ["bots", "file"])
def test_identical_replies_are_labelled_once_and_count_for_each_bot(source):
    bots = [recording("a", ["Same.", "Mine.", "Same."]), recording("b", ["Same.", "Yours.", "same."])]
    chats = [chat | {"id": f"c{n}", "bot": bot["name"]} for bot in bots for n, chat in enumerate(bot["replies"])]
    data = {"bots": bots, "contexts": contexts(3)} if source == "bots" else {"conversations": chats}
    kind = {"name": "kind", "text": "Is it kind?"}
    campaign = open_campaign(raters=2, questions=[kind, "overall"], **data)
    for _ in range(2):
        state = look(person := newcomer(campaign))
        assert state["progress"]["total"] == 10
        while state["step"] != "done":
            is_same = state["turns"][-1]["text"] == "Same."
            answers = {"overall": 1 + 3 * is_same} if state["step"] == "rate" else (YES if is_same else NO)
            state = work.label(person, state["ask"], answers | ({"kind": is_same} if "sensible" in answers else {}))
        assert state["ending"] == "finished"
    assert Label.objects.count() == 20
    for report in (report_of(campaign), imported_again(campaign, "csv")):
        assert report["labels"] == 10
        figures = [
            [bot["turns"], bot["ssa"]["value"], *(r["value"] for r in bot["ratings"].values())]
            for bot in report["bots"]
        ]
        assert figures == [pytest.approx([3, 2 / 3, 2 / 3, 3]), pytest.approx([3, 1 / 3, 1 / 3, 2])]


def test_part_of_the_way_through_both_bots_have_had_the_same_share_of_identical_replies_labelled():
    random.seed(0)
    bots = [recording(name, [f"same {n}" if n % 2 else f"{name} {n}" for n in range(200)]) for name in "ab"]
    campaign = open_campaign(bots=bots, contexts=contexts(200), raters=1, items_per_participant=150)
    label_with(newcomer(campaign), lambda reply: NO if reply.startswith("same") else YES)
    assert [bot["ssa"]["value"] for bot in report_of(campaign)["bots"]] == pytest.approx([0.5, 0.5], abs=0.07)


def test_a_bot_that_is_changed_gives_up_the_replies_that_it_shared(site, bot_server):
    hosted = [{"name": name, "kind": "openai", "url": bot_server.url, "model": "any"} for name in "ab"]
    campaign = site.campaign(bots=[*hosted, GENERIC], contexts=contexts(2), raters=1)
    campaign.wait_for_replies()
    first, second, _ = campaign.get()["bots"]
    campaign.request("PATCH", f"bots/{first['id']}/", json={"temperature": 0.1})
    campaign.wait_for_replies()
    person = campaign.join()
    assert person.state["progress"]["total"] == len(person.label_all()) == 4
    assert [bot["turns"] for bot in campaign.get("report/")["bots"]] == [2, 2, 2]
    for bot in (first, second):
        campaign.request("PATCH", f"bots/{bot['id']}/", 409, json={"temperature": 0.2})


def test_people_label_only_the_sample_and_the_same_contexts_for_every_bot():
    campaign = open_campaign(bots=[numbered(name, 20) for name in "ab"], contexts=contexts(20), sample=6, raters=1)
    seen = label_with(newcomer(campaign), lambda _: YES)
    assert sorted(Counter(reply.split()[1] for reply in seen).values()) == [2] * 6


def test_a_rule_that_a_protocol_lacks_is_refused():
    with pytest.raises(InputError, match="stop_when_settled: is for a static campaign"):
        open_chats(stop_when_settled=True)
    with pytest.raises(InputError, match="sample: this is fixed"):
        change_settings(open_campaign(conversations=recorded(2)), {"sample": 1})
