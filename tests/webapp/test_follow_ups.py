"""A second opinion on a campaign's chats, and new bots against an old campaign's."""

import io

import pytest

from evaluation.records import InputError
from evaluation.render import as_text
from tests.running_site import UNCHECKED, contexts
from tests.webapp.in_process import (
    NO,
    YES,
    answer,
    label_with,
    living_worker,
    look,
    newcomer,
    numbered,
    open_campaign,
    open_chats,
    report_of,
    write,
)
from webapp.actions import excluding, work
from webapp.actions.accounts import researcher_named
from webapp.actions.campaigns import change_settings, delete_campaign, set_status, share
from webapp.actions.creating import ask_second_opinion, copy_campaign, create_campaign
from webapp.actions.importing import import_files
from webapp.definition import from_web
from webapp.models import Check, Job, Label, Turn
from webapp.queries.scores import scorable

pytestmark = pytest.mark.django_db


def chat(campaign, name, exchanges):
    person = newcomer(campaign, name)
    for turn in range(exchanges):
        write(person, f"{name} says {turn}")
        answer(Job.objects.get())
        work.label(person, look(person)["ask"], YES)
    return person


def chatted(**rules):
    living_worker()
    return open_chats(bot_turns={"min": 3, "max": 3}, conversations_per_participant=1, **rules)


def second_opinion(source):
    second = ask_second_opinion(source.owner, source, "second", None)
    set_status(second, "open")
    return second


def test_five_outsiders_label_every_chat_that_has_ended_and_counts():
    source = chatted()
    chat(source, "finished", 3)
    work.leave(chat(source, "left", 1))
    excluding.exclude(chat(source, "careless", 3), "careless")
    chat(source, "running", 1)
    second = second_opinion(source)
    with pytest.raises(InputError, match="You took part"):
        newcomer(second, "left")
    assert [len(label_with(newcomer(second), lambda _: NO)) for _ in range(6)] == [4] * 5 + [0]
    assert report_of(second)["vote_rule"] == "majority of 5 raters"
    assert [report_of(each)["bots"][0]["ssa"]["value"] for each in (source, second)] == [1, 0]
    with pytest.raises(InputError, match="Delete it first"):
        delete_campaign(source, source.slug)
    assert copy_campaign(source.owner, second, "third", None).size == 4


def test_a_withdrawal_reaches_the_copies_and_the_gold_items_that_borrowed_from_them():
    source = chatted()
    person = chat(source, "withdrawer", 3)
    second = second_opinion(source)
    copy = second.bots.get().conversations.get()
    turns = [{"id": 1, "role": "user", "text": "withdrawer says 0"}]
    newcomer(second).checks.create(kind="gold", name="any", turns=turns, handle=1, right={}, borrows_from=copy)
    work.withdraw(person)
    assert not Turn.objects.filter(text__contains="withdrawer").exists() and not Check.objects.exists()
    assert not second.data_files.exists()


def test_a_second_opinion_needs_chats():
    with pytest.raises(InputError, match="has no chat that has ended"):
        second_opinion(chatted())


def labelled(slug="old", count=12, **fields):
    old = open_campaign(slug, bots=[numbered("old", count)], contexts=contexts(count), raters=2, **fields)
    for _ in range(2):
        label_with(newcomer(old), lambda reply: NO if reply == "old 0" else YES)
    set_status(old, "closed")
    return old


def test_a_new_bot_joins_the_old_ones_and_a_sample_shows_that_the_new_crowd_is_stricter():
    before = report_of(old := labelled())
    new = open_campaign(
        "new", bots=[numbered("new", 12)], compare_with="old", raters=2, recheck=8, items_per_participant=5
    )
    seen = [reply for _ in range(12) for reply in label_with(newcomer(new), lambda _: NO)]
    assert (len(seen), sum(reply.startswith("old") for reply in seen)) == (40, 16)
    report = report_of(new)
    assert [(bot["name"], bot["ssa"]["value"]) for bot in report["bots"]] == [
        ("new", 0),
        ("old (old)", before["bots"][0]["ssa"]["value"]),
    ]
    assert (report["labels"], report["comparisons"][0]["paired"]) == (48, True)
    [recheck] = report["rechecks"]
    assert (recheck["replies"], recheck["ssa"]["now"]["value"], recheck["ssa"]["then"]["value"] >= 7 / 8) == (
        8,
        0,
        True,
    )
    assert report_of(old) == before
    assert "Is the new crowd stricter?" in as_text(report)


def test_two_finished_campaigns_are_compared_on_the_contexts_that_they_share():
    labelled("large")
    small = labelled("small", 6, recheck=0)
    change_settings(small, {"compare_with": ["large"]})
    assert [(bot["name"], bot["turns"]) for bot in report_of(small)["bots"]] == [("old", 6), ("old (large)", 6)]
    assert Label.objects.count() == 36
    change_settings(small, {"compare_with": []})
    assert len(report_of(small)["bots"]) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"raters": 5}, "majorities of different sizes"),
        ({"contexts": contexts(13)}, "lacks 1 of this campaign's 13 contexts"),
        ({"kind": "interactive", "bots": [{"kind": "generic"}]}, "two protocols"),
        ({"compare_with": "missing"}, "no campaign called missing"),
    ],
)
def test_scores_that_don_t_compare_are_not_put_in_one_report(fields, cause):
    labelled()
    with pytest.raises(InputError, match=cause):
        open_campaign("new", **{"bots": [numbered("new", 13)], "compare_with": "old", "raters": 2, **fields})


def test_another_s_campaign_is_in_a_report_only_while_it_is_shared():
    old, bob = labelled(), researcher_named("bob")
    fields = {"slug": "new", "bots": [numbered("new", 12)], "compare_with": "old", "raters": 2, **UNCHECKED}
    with pytest.raises(InputError, match="no campaign called old"):
        create_campaign(bob, from_web(fields, None))
    share(old, ["bob"])
    new = create_campaign(bob, from_web(fields, None))
    with pytest.raises(InputError, match="a later campaign is compared"):
        change_settings(old, {"raters": 3})
    assert len(report_of(new)["bots"]) == 2
    share(old, [])
    assert len(report_of(new)["bots"]) == 1


def test_what_people_wrote_is_not_rechecked_and_unlinking_takes_the_sample_back():
    old = open_campaign("old", bots=[{"kind": "human", "name": "people"}, numbered("old", 1)], contexts=contexts(1))
    write(newcomer(old), "Mine.")
    assert len(label_with(newcomer(old), lambda _: YES)) == 2
    new = open_campaign("new", bots=[numbered("new", 1)], compare_with="old")
    assert list(Turn.objects.filter(conversation__bot__is_recheck=True, position=1).values_list("text")) == [("old 0",)]
    assert change_settings(new, {"compare_with": []}).size == len(label_with(newcomer(new), lambda _: YES)) == 1


def test_a_new_bot_is_labelled_on_the_earlier_campaign_s_sample():
    labelled(sample=4)
    new = open_campaign("new", bots=[numbered("new", 12)], compare_with="old", raters=2, recheck=0)
    label_with(newcomer(new), lambda _: YES)
    assert [bot["turns"] for bot in report_of(new)["bots"]] == [4, 4]


def test_a_recheck_outlives_a_later_import_and_is_not_scored_by_metrics():
    def load(rater):
        rows = "".join(f"old,c{n},Context {n}.,old {n},{rater},1,1\n" for n in range(3))
        table = f"bot,conversation,context,reply,rater,sensible,specific\n{rows}"
        import_files(researcher_named("ada"), "old", [(io.BytesIO(table.encode()), "old.csv")])

    load("first")
    new = open_campaign("new", bots=[numbered("new", 3)], contexts=contexts(3), compare_with="old")
    label_with(newcomer(new), lambda _: NO)
    load("second")
    assert (report_of(new)["rechecks"][0]["replies"], scorable(new).count()) == (3, 3)
