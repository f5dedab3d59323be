"""A campaign that closes itself."""

import random
from collections import Counter

import pytest

from evaluation.records import InputError
from evaluation.render import as_text
from tests.running_site import contexts, recorded
from tests.webapp.in_process import (
    NO,
    YES,
    answer,
    imported_again,
    label_with,
    let_time_run_out,
    living_worker,
    look,
    newcomer,
    numbered,
    open_campaign,
    open_chats,
    recording,
    report_of,
    write,
)
from webapp.actions import excluding, work, workers
from webapp.actions.campaigns import change_settings, set_status
from webapp.actions.stopping import stop_where_due
from webapp.models import Job, Participant
from webapp.queries.campaigns import reloaded
from webapp.queries.owed import prolific_study_of

pytestmark = pytest.mark.django_db


def static(bots, count=100, **rules):
    bots = [numbered(bot, count) if isinstance(bot, str) else bot for bot in bots]
    return open_campaign(bots=bots, contexts=contexts(count), **{"raters": 1, "items_per_participant": 4, **rules})


def run(campaign, answers_to):
    """How many replies were labelled, by their first word."""
    random.seed(0)
    seen = Counter()
    while replies := label_with(newcomer(campaign), answers_to):
        seen.update(reply.split()[0] for reply in replies)
        stop_where_due()
    return seen


def good_or_bad(reply):
    return YES if reply.startswith("good") != reply.endswith("7") else NO


def test_it_closes_at_the_first_look_that_decides_and_the_report_says_so():
    campaign = static(["good", "bad"], stop_early=True)
    assert run(campaign, good_or_bad) == {"good": 20, "bad": 20}
    assert (reloaded(campaign).status, reloaded(campaign).stopped_by) == ("closed", "decided")
    report = report_of(campaign)
    [row] = [row for row in report["comparisons"] if row["target"] == "ssa"]
    assert (row["look"], row["p"] < 0.05, row["difference"]["low"] > 0) == (1, True, True)
    assert "Stopped: good at look 1, bad at look 1." in " ".join(as_text(report).split())


def test_work_goes_on_for_the_undecided_alone_and_for_replies_that_they_share():
    bad = recording("bad", ["same 0", *(f"bad {n}" for n in range(1, 99)), "same 99"])
    close = [recording(name, ["same 0", *(f"{name} {n}" for n in range(1, 99)), "same 99"]) for name in ("x", "y")]
    campaign = static([bad, *close], stop_early=True)
    chance = random.Random(1)
    seen = run(campaign, lambda reply: YES if chance.random() < {"x": 0.95, "y": 0.7}.get(reply[0], 0) else NO)
    rests = dict(campaign.bots.values_list("name", "rests_since"))
    assert rests["bad"] == 1 < (rests["x"] or 5) and seen["bad"] <= 22 < 35 < seen["x"]
    assert rests["x"] == rests["y"]
    stages = {row.name: row.stage for row in campaign.bots.get(name="x").conversations.all()}
    assert seen["same"] == sum(stages[name] <= rests["x"] for name in ("c0", "c99")) > 0


def test_a_resting_bot_is_not_scored_on_the_later_replies_that_it_shares():
    def replies(name):
        return recording(name, [f"same {n}" if n % 4 == 0 else f"{name} {n}" for n in range(100)])

    campaign = static([replies("bad"), replies("x"), numbered("y", 100)], stop_early=True)
    seen = Counter()

    def answers_to(reply):
        seen[bot := reply.split()[0]] += 1
        return NO if bot == "bad" or (bot == "y" and seen[bot] % 12 == 1) else YES

    run(campaign, answers_to)
    bad, x, _ = campaign.bots.all()
    assert bad.rests_since < (x.rests_since or 5)
    scores = [(bot["turns"], bot["ssa"]["value"]) for bot in report_of(campaign)["bots"]]
    assert scores[0][0] == 20 * bad.rests_since
    assert [(bot["turns"], bot["ssa"]["value"]) for bot in imported_again(campaign, "csv")["bots"]] == scores


def test_two_bots_that_look_alike_are_given_up_on():
    campaign = static(["a", "b"], stop_early=True)
    assert sum(run(campaign, lambda reply: YES if int(reply[2:]) % 2 else NO).values()) == 80
    assert report_of(campaign)["comparisons"][2]["p"] > 0.05


def test_opened_again_it_replaces_excluded_labels_and_looks_again_and_without_the_rule_it_goes_on():
    campaign = static(["good", "bad"], stop_early=True)
    run(campaign, good_or_bad)
    excluding.exclude(Participant.objects.order_by("pk").first(), "careless")
    set_status(campaign, "open")
    assert sum(run(campaign, good_or_bad).values()) == 4
    assert reloaded(campaign).status == "closed"
    change_settings(campaign, {"stop_early": False})
    set_status(campaign, "open")
    assert sum(run(campaign, good_or_bad).values()) == 160
    assert report_of(campaign)["looks"]["taken"] == 5  # the intervals still allow for the looks


def test_it_closes_once_the_intervals_are_narrow_enough():
    campaign = static(["good"], stop_early={"margin": 12})
    assert run(campaign, good_or_bad)["good"] < 100
    ssa = report_of(campaign)["bots"][0]["ssa"]
    assert (reloaded(campaign).stopped_by, ssa["high"] - ssa["low"] <= 0.24) == ("margin", True)


def test_it_closes_at_its_limit_on_labels():
    campaign = static(["good"], stop_early={"labels": 8})
    assert run(campaign, good_or_bad) == {"good": 8}
    assert reloaded(campaign).stopped_by == "labels"


def test_a_budget_admits_only_those_whom_it_can_pay_and_lets_them_finish():
    campaign = open_campaign(conversations=recorded(3), pay="2", stop_early={"budget": "4.50"})
    first, second, third = (newcomer(campaign) for _ in range(3))
    assert [look(person)["step"] for person in (first, second, third)] == ["label", "label", "unavailable"]
    work.leave(first)  # with nothing done, so with nothing owed
    assert len(label_with(third, good_or_bad)) == 3
    stop_where_due()
    assert (reloaded(campaign).status, len(label_with(second, good_or_bad))) == ("open", 3)
    stop_where_due()
    assert reloaded(campaign).stopped_by == "budget"
    with pytest.raises(InputError, match="budget: needs a pay"):
        change_settings(campaign, {"pay": None})


def test_one_idle_person_holds_a_look_up_only_until_their_item_is_labelled_by_another():
    campaign = static(["good", "bad"], 50, stop_early=True)
    look(newcomer(campaign))
    for _ in range(5):
        label_with(newcomer(campaign), good_or_bad)
    stop_where_due()
    assert reloaded(campaign).looks_taken == 0
    let_time_run_out(Participant.objects)
    label_with(newcomer(campaign), good_or_bad)
    stop_where_due()
    assert reloaded(campaign).looks_taken == 1


def test_live_chats_stop_when_decided():
    worker = living_worker()
    bots = [{"name": name, "kind": "generic"} for name in ("good", "bad")]
    sizes = {"conversations_per_bot": 50, "conversations_per_participant": 1, "bot_turns": {"min": 1, "max": 1}}
    campaign = open_chats(bots, stop_early=True, **sizes)
    while look(person := newcomer(campaign))["step"] == "write":
        workers.beat(worker)
        write(person, f"I am {person.pk}.")
        name = (job := Job.objects.get()).bot.name
        answer(job)
        work.label(person, look(person)["ask"], good_or_bad(name))
        stop_where_due()
    assert reloaded(campaign).stopped_by == "decided"
    assert all(bot.finished_chats == 10 * bot.rests_since < 50 for bot in campaign.bots.all())
    with pytest.raises(InputError, match="can't change after a look"):
        change_settings(campaign, {"conversations_per_bot": 80})


def test_closing_itself_pauses_its_study_on_prolific(study):
    change_settings(study.campaign, {"stop_early": {"labels": 1}})
    study.person("someone", labels=1)
    stop_where_due()
    assert prolific_study_of(reloaded(study.campaign)).status == "paused"


def test_people_write_a_stage_at_a_time_and_no_more_once_the_human_bot_rests():
    campaign = static([{"name": "good", "kind": "human"}, "x", "y"], stop_early=True, items_per_participant=8)
    random.seed(0)
    written, seen = 0, Counter()
    while (state := look(person := newcomer(campaign)))["step"] in ("write", "label"):
        while state["step"] in ("write", "label"):
            written += state["step"] == "write"
            seen[bot := state["turns"][-1]["text"][0]] += 1
            answers = YES if bot == "g" or (bot == "x" and seen[bot] % 20 == 1) else NO  # x and y stay undecided
            state = write(person, "good") if state["step"] == "write" else work.label(person, state["ask"], answers)
        stop_where_due()
    good, x, _ = campaign.bots.all()
    assert good.rests_since < (x.rests_since or 5) and written <= 20 * good.rests_since + 8
    assert report_of(campaign)["bots"][1]["turns"] >= 20 * (x.rests_since or 5) - 2 > 20


def test_no_look_is_taken_while_every_bot_is_broken():
    campaign = open_chats(stop_early=True)
    campaign.bots.update(failed_chats_in_a_row=5)
    stop_where_due()
    assert reloaded(campaign).looks_taken == 0


def test_a_limit_on_labels_is_spent_on_replies_that_get_all_their_votes():
    campaign = static(["a", "b"], raters=3, items_per_participant=10, stop_early={"labels": 60})
    stop_where_due()
    assert sum(run(campaign, good_or_bad).values()) == 60
    report = report_of(campaign)
    assert (report["votes_per_reply"], [bot["turns"] for bot in report["bots"]]) == ({"min": 3, "max": 3}, [10, 10])
