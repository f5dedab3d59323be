"""Assignment under random behaviour, in this process, where the rows can be inspected."""

import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.running_site import recorded
from webapp.actions import work
from webapp.actions.accounts import researcher_named
from webapp.actions.campaigns import set_status
from webapp.actions.creating import create_campaign
from webapp.actions.holds import free_expired_holds
from webapp.actions.writing import ConflictError
from webapp.definition import from_web
from webapp.models import Item, Label
from webapp.queries.participants import participant_for, token_for

pytestmark = pytest.mark.django_db
YES = {"sensible": True, "specific": True}


def open_campaign(slug="study", **fields):
    campaign = create_campaign(researcher_named("ada"), from_web({"slug": slug, **fields}, opener=None))
    set_status(campaign, "open")
    return campaign


@pytest.mark.parametrize("seed", range(8))
def test_whatever_people_do_each_reply_gets_exactly_its_labels_and_nobody_sees_ahead(seed):
    chance = random.Random(seed)
    random.seed(seed)
    campaign = open_campaign(conversations=recorded(2, "ab", turns=3), raters=2, items_per_participant=5)
    tokens, states, furthest = [], {}, defaultdict(dict)

    def act(token, action, *arguments):
        with suppress(ConflictError):
            state = states[token] = action(participant_for(token), *arguments)
            if state["step"] == "label":
                chat, _, turn = state["turns"][-1]["text"].rpartition(".")
                assert int(turn) >= furthest[token].get(chat, 0)
                furthest[token][chat] = int(turn)

    def newcomer():
        tokens.append(token_for(work.join(campaign, f"person {len(tokens)}", "secret")))
        act(tokens[-1], work.resume)
        return tokens[-1]

    def expire(participants):
        participants.exclude(hold_until=None).update(hold_until=timezone.now())
        free_expired_holds()

    for _ in range(70):
        token = newcomer() if not tokens or chance.random() < 0.15 else chance.choice(tokens)
        move, ask = chance.random(), states[token]["ask"]
        if move < 0.2:
            expire(campaign.participants.filter(pk=participant_for(token).pk))
        elif move < 0.4 or ask is None:
            act(token, work.resume)
        elif move < 0.55:
            act(token, work.skip, ask)
        else:
            act(token, work.label, ask, YES)
        for item in Item.objects.all():
            assert item.labels.count() + item.assignments.filter(status="held").count() + item.free_slots == 2

    expire(campaign.participants)
    while states[token := newcomer()]["step"] == "label":
        while states[token]["step"] == "label":
            act(token, work.label, states[token]["ask"], YES)
    assert list(Counter(Label.objects.values_list("item", flat=True)).values()) == [2] * 12


def test_the_database_itself_refuses_a_second_label_from_one_rater():
    person = work.join(open_campaign(conversations=recorded(1)), "someone", None)
    work.label(person, work.resume(person)["ask"], YES)
    label = Label.objects.get()
    label.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        label.save()


def test_a_label_takes_the_same_queries_in_a_small_campaign_and_a_large_one():
    counts = []
    for size in (3, 300):
        person = work.join(open_campaign(f"size-{size}", conversations=recorded(size, "ab")), "someone", None)
        ask = work.resume(person)["ask"]
        with CaptureQueriesContext(connection) as queries:
            work.label(person, ask, YES)
        counts.append(sum("SAVEPOINT" not in query["sql"] for query in queries))
    assert counts == [12 + (connection.vendor == "postgresql")] * 2


def test_a_person_has_one_pseudonym_in_all_of_a_researcher_s_campaigns():
    campaigns = [open_campaign(slug, conversations=recorded(1)) for slug in "ab"]
    assert len({work.join(campaign, "someone", None).pseudonym for campaign in campaigns}) == 1
    assert work.join(campaigns[0], "another", None).pseudonym != campaigns[1].participants.get().pseudonym
