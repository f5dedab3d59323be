"""Dealing two replies, or two whole chats, side by side."""

import random
from collections import Counter
from itertools import combinations

import pytest

from evaluation.records import InputError
from tests.running_site import contexts, recorded
from tests.webapp.in_process import YES, look, newcomer, numbered, open_campaign, recording, write
from webapp.actions import work
from webapp.actions.campaigns import change_settings
from webapp.actions.pairs import matches
from webapp.actions.previews import create_preview
from webapp.models import Label
from webapp.queries.participants import participant_with_work
from webapp.queries.people import summary_of
from webapp.queries.state import last_answer

pytestmark = pytest.mark.django_db


def pairwise(names="ab", count=3, **fields):
    fields = {"bots": [numbered(name, count) for name in names], "contexts": contexts(count), **fields}
    return open_campaign(kind="pairwise", **fields)


def compare_all(person, choose=lambda left, right: "left" if left < right else "right"):
    """The last texts of the two sides of each pair that they saw."""
    seen, state = [], look(person)
    while state["step"] == "compare":
        seen.append(tuple(state["sides"][side][-1]["text"] for side in ("left", "right")))
        state = work.label(person, state["ask"], {"better": choose(*seen[-1])})
    return seen


@pytest.mark.parametrize("size", range(2, 12))
def test_everyone_meets_all_the_others_or_as_many_as_was_asked(size):
    met = [frozenset(pair) for pair in matches(range(size), 4, seed=size)]
    assert len(set(met)) == len(met)
    assert set(Counter(player for pair in met for player in pair).values()) == {min(4, size - 1)}


def test_each_pair_is_seen_once_by_each_rater_in_either_order_and_stored_by_bot():
    random.seed(0)
    campaign = pairwise("abc", raters=4)
    people = [newcomer(campaign) for _ in range(5)]
    seen = [compare_all(person) for person in people]
    wanted = sorted([f"{a} {n}", f"{b} {n}"] for a, b in combinations("abc", 2) for n in range(3))
    assert [sorted(map(sorted, theirs)) for theirs in seen] == [wanted] * 4 + [[]]
    assert 9 < sum(left < right for theirs in seen for left, right in theirs) < 27
    stored = Label.objects.values_list("item__conversation__bot__name", "item__rival__bot__name", "answers")
    assert all(answers["outcome"] == ("win" if own < rival else "loss") for own, rival, answers in stored)


def test_a_pair_shows_its_context_once_takes_only_its_own_question_and_can_be_corrected():
    person = newcomer(pairwise(count=2))
    state = look(person)
    assert [turn["speaker"] for turn in state["turns"]] == ["user"]
    assert [len(side) for side in state["sides"].values()] == [1, 1]
    with pytest.raises(InputError, match="better: is required"):
        work.label(person, state["ask"], YES)
    work.report(person, state["sides"]["right"][0]["id"], "Rude", False)
    for choice in ("left", "tie", "right"):
        work.label(person, state["ask"], {"better": choice})
        last = last_answer(participant_with_work(person.pk))
        assert (last["answers"], last["sides"]) == ({"better": choice}, state["sides"])
    assert Label.objects.count() == 1


def test_whole_chats_are_paired_by_id_and_else_as_they_come():
    chats = recorded(3, "ab", turns=2)
    for chat in chats[4:]:
        chat["id"] += "-other"
    person = newcomer(open_campaign(kind="pairwise", conversations=chats, raters=1))
    state = look(person)
    assert (state["turns"], [len(side) for side in state["sides"].values()]) == ([], [4, 4])
    seen = sorted(map(sorted, compare_all(person)))
    assert seen[0] == ["Reply 0.0.1", "Reply 1.0.1"] and len({text for pair in seen for text in pair}) == 6


def test_identical_replies_take_one_label_however_many_raters_there_are():
    campaign = pairwise(bots=[recording(name, ["Same."]) for name in "ab"], contexts=contexts(1))
    change_settings(campaign, {"raters": 7})
    assert [len(compare_all(newcomer(campaign))) for _ in range(2)] == [1, 0]


def test_nobody_judges_a_pair_that_holds_their_own_words():
    campaign = pairwise(bots=[numbered("a", 1), {"kind": "human"}, numbered("b", 1)], contexts=contexts(1))
    write(writer := newcomer(campaign), "Mine.")
    assert list(map(sorted, compare_all(writer))) == [["a 0", "b 0"]]
    assert len(compare_all(newcomer(campaign))) == 3


def test_gold_pairs_catch_someone_who_always_picks_one_side_and_reach_no_score():
    random.seed(0)
    campaign = pairwise(count=50, gold="default")
    seen = compare_all(person := newcomer(campaign), lambda *_: "left")
    summary = summary_of(participant_with_work(person.pk))
    assert {flag["rule"] for flag in summary["flags"]} == {"careless", "too_fast"}
    assert Label.objects.count() == len(seen) - summary["figures"]["gold_total"] < 50


def test_a_preview_has_pairs_too():
    assert len(compare_all(newcomer(create_preview(pairwise())))) == 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"names": "a"}, "needs two bots"),
        ({"questions": ["overall"]}, "asks only which is better"),
        ({"stop_early": True}, "only by labels or budget"),
    ],
)
def test_what_a_pairwise_campaign_can_t_do_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        pairwise(**fields)
