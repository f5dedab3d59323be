"""Assignment under any order of events, and what it costs."""

import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import Count, Q
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bots import BotError
from tests.running_site import recorded
from tests.webapp.in_process import YES, answer, let_time_run_out, living_worker, look, open_campaign, open_chats
from webapp.actions import excluding, gold, jobs, outcomes, work, workers
from webapp.actions.campaigns import change_settings, set_status
from webapp.actions.joining import join
from webapp.actions.writing import ConflictError
from webapp.models import Assignment, Check, Item, Job, Label, Participant, Turn
from webapp.queries.participants import participant_with_work
from webapp.queries.wording import greeting_of

pytestmark = pytest.mark.django_db


class Crowd(RuleBasedStateMachine):
    """People act on the last state that they saw, however stale it has become."""

    people = Bundle("people")
    someone_left = False

    def __init__(self):
        super().__init__()
        random.seed(0)
        self.start = transaction.savepoint_create()
        self.states, self.acknowledged = {}, {}
        self.campaign = self.open()

    def teardown(self):
        try:
            self.check_the_end()
        finally:
            transaction.savepoint_rollback(self.start)

    def check_the_end(self):
        pass

    def act(self, person, action, *arguments):
        with suppress(ConflictError):
            self.states[person] = action(participant_with_work(person), *arguments)
            return self.states[person]

    @rule(target=people)
    def join(self):
        person = join(self.campaign, f"person {len(self.states)}", "secret").pk
        self.act(person, work.resume)
        return person

    @initialize(target=people)
    def first_person(self):
        return self.join()

    @rule(person=people)
    def look(self, person):
        self.act(person, work.resume)

    @rule(person=people, sensible=st.booleans(), times=st.integers(1, 2))
    def label(self, person, sensible=True, times=1):
        ask, answers = self.states[person]["ask"], {"sensible": sensible, "specific": False}
        for _ in range(times if ask else 0):
            if self.act(person, work.label, ask, answers):
                self.acknowledged[person, ask] = answers

    @rule(person=people)
    def skip(self, person):
        if turns := self.states[person]["turns"]:
            self.act(person, work.skip, turns[-1]["id"])

    @rule(person=people, rule=st.sampled_from(["careless", "too_fast", None]))
    def exclude_or_count_again(self, person, rule):
        with suppress(ConflictError):
            participant = participant_with_work(person)
            excluding.exclude(participant, rule) if rule else excluding.include(participant)

    @precondition(lambda self: len(self.states) > 2)
    @rule(person=people, withdraws=st.booleans())
    def leave(self, person, withdraws):
        assert self.act(person, work.withdraw if withdraws else work.leave)["code"]
        self.someone_left = True
        if withdraws:
            self.acknowledged = {key: answers for key, answers in self.acknowledged.items() if key[0] != person}

    @rule(person=people)
    def go_idle(self, person):
        let_time_run_out(Participant.objects.filter(pk=person))

    @rule(person=people, status=st.sampled_from(["paused", "closed"]))
    def look_while_it_is_shut(self, person, status):
        set_status(self.campaign, status)
        self.look(person)
        set_status(self.campaign, "open")


class UnpairedCrowd(Crowd):
    """Nobody's labels depend on another person."""

    @invariant()
    def each_acknowledged_label_is_stored_and_no_other(self):
        people = dict(Participant.objects.values_list("pseudonym", "pk"))
        labels = Label.objects.values_list("rater", "item__turns__handle", "answers")
        stored = {(people[rater], turn): answers for rater, turn, answers in labels}
        checks = Check.objects.filter(answers__isnull=False).values_list("participant", "handle", "answers")
        assert stored | {(person, turn): answers for person, turn, answers in checks} == self.acknowledged

    @invariant()
    def a_label_is_excluded_just_when_its_rater_is(self):
        rules = dict(Participant.objects.values_list("pseudonym", "excluded"))
        assert all(rules[rater] == rule for rater, rule in Label.objects.values_list("rater", "excluded"))

    @invariant()
    def labels_holds_and_free_places_add_up(self):
        held = Counter(Assignment.objects.filter(status="held").values_list("item", flat=True))
        for item in Item.objects.annotate(given=Count("labels", filter=Q(labels__excluded=None))):
            assert item.given + held[item.pk] + item.free_slots + item.spared == self.raters


class StaticCrowd(UnpairedCrowd):
    raters = 2

    def open(self):
        self.furthest = defaultdict(int)
        return open_campaign(
            conversations=recorded(1, "ab", turns=3), raters=2, items_per_participant=4, gold="default"
        )

    def act(self, person, action, *arguments):
        state = super().act(person, action, *arguments)
        if state and state["step"] == "label" and state["turns"][-1]["text"].startswith("Reply"):
            chat, _, turn = state["turns"][-1]["text"].rpartition(".")
            assert int(turn) >= self.furthest[person, chat], "they have seen what followed"
            self.furthest[person, chat] = int(turn)
        return state

    @rule()
    def ask_for_another_rater(self):
        self.raters = min(self.raters + 1, 3)
        self.campaign = change_settings(self.campaign, {"raters": self.raters})

    def check_the_end(self):
        let_time_run_out(Participant.objects)
        while self.states[person := self.join()]["step"] == "label":
            while self.states[person]["step"] == "label":
                self.label(person)
        # Someone who was replaced and then counted again leaves a label to spare.
        items = Item.objects.annotate(given=Count("labels", filter=Q(labels__excluded=None)))
        assert [item.given - max(0, -item.free_slots) for item in items] == [self.raters] * 6


class SettlingCrowd(UnpairedCrowd):
    raters = 3

    def open(self):
        return open_campaign(conversations=recorded(2), raters=3, stop_when_settled=True)

    @invariant()
    def just_the_votes_that_may_not_matter_are_spared(self):
        for item in Item.objects.prefetch_related("labels"):
            votes = [label.answers["sensible"] for label in item.labels.all() if not label.excluded]
            assert item.spared == (len(votes) < 3 and len(set(votes)) < 2)


class ChattingCrowd(UnpairedCrowd):
    raters = 1

    def open(self):
        self.worker = living_worker()
        bots = [{"name": name, "kind": "generic"} for name in "ab"]
        turns = {"min": 1, "max": 2}
        return open_chats(
            bots, bot_turns=turns, conversations_per_bot=2, replies_per_bot=5, chats_at_once=3, gold="default"
        )

    @rule(person=Crowd.people, reply=st.sampled_from(["comes", "comes", "is late", "fails"]), labels=st.booleans())
    def write(self, person, reply, labels):
        workers.beat(self.worker)
        if turns := self.states[person]["turns"]:
            self.act(person, work.send_message, turns[-1]["id"], "Hello.")
        jobs.dispatch_due()
        for job in Job.objects.filter(status="leased") if reply != "is late" else []:
            if reply == "comes":
                answer(job)
            else:
                outcomes.fail(jobs.claim(job.pk, job.ticket), BotError("Broken."))
        self.look(person)
        if labels:
            self.label(person)

    @rule(person=Crowd.people)
    def finish(self, person):
        self.act(person, work.finish_chat)

    @invariant()
    def each_bot_s_counts_are_true_and_within_its_limits(self):
        for bot in self.campaign.bots.all():
            endings = Counter(bot.conversations.values_list("ending", flat=True))
            dropped = bot.conversations.exclude(ending__in=["", "finished"]).filter(turns__position=1).count()
            roles = Counter(Turn.objects.filter(conversation__bot=bot, position__gt=0).values_list("role", flat=True))
            counted = bot.conversations.filter(ending="finished", participant__excluded=None).count()
            assert (bot.running_chats, bot.finished_chats) == (endings[""], counted)
            assert bot.dropped_chats == dropped
            assert bot.running_chats <= 2
            assert roles["assistant"] <= roles["user"] <= bot.live_replies <= 5
            assert roles["assistant"] == bot.live_replies or self.someone_left  # which deletes turns


class PairedCrowd(Crowd):
    def open(self):
        return open_chats([{"kind": "human"}], bot_turns={"min": 1, "max": 2}, conversations_per_bot=2)

    @initialize(target=Crowd.people)
    def second_person(self):
        return self.join()

    @rule(rounds=st.integers(1, 3), labels=st.booleans())
    def everyone_goes_on(self, rounds, labels):
        for person in list(self.states) * rounds:
            if (state := self.act(person, work.resume))["step"] == "write":
                self.act(person, work.send_message, state["turns"][-1]["id"], f"From {person}.")
            elif labels:
                self.label(person)

    @invariant()
    def nobody_labels_their_own_words_and_only_two_people_who_count_make_a_label_count(self):
        for label in Label.objects.select_related("item__conversation__responder", "item__conversation__participant"):
            chat = label.item.conversation
            assert label.rater == chat.participant.pseudonym != chat.responder.pseudonym
            assert label.item.turns.get().text == f"From {chat.responder.pk}."
            assert bool(label.excluded) == bool(chat.participant.excluded or chat.responder.excluded)

    @invariant()
    def the_bot_s_counts_are_true_and_whoever_waits_has_someone_to_wait_for(self):
        bot = self.campaign.bots.get()
        counted = bot.conversations.filter(ending="finished", participant__excluded=None, responder__excluded=None)
        assert (bot.running_chats, bot.finished_chats) == (bot.conversations.filter(ending="").count(), counted.count())
        for turn in Turn.objects.filter(status="pending"):
            assert turn.conversation.responder.hold_until and not turn.conversation.responder.ending


@pytest.mark.parametrize("crowd", [StaticCrowd, SettlingCrowd, ChattingCrowd, PairedCrowd])
def test_whatever_people_do_no_label_is_lost_and_no_limit_is_passed(crowd, monkeypatch):
    monkeypatch.setattr(gold, "_seed", lambda person: int(person.external_id.split()[1]))
    quick = settings(
        max_examples=20 if crowd in (StaticCrowd, ChattingCrowd) else 10,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
    )
    run_state_machine_as_test(crowd, settings=settings(quick, suppress_health_check=list(HealthCheck)))


def test_the_database_itself_refuses_a_second_label_from_one_rater():
    person = join(open_campaign(conversations=recorded(1)), "someone", None)
    work.label(person, work.resume(person)["ask"], YES)
    label = Label.objects.get()
    label.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        label.save()


def queries_of(action, *arguments):
    with CaptureQueriesContext(connection) as queries:
        action(*arguments)
    statements = [query["sql"] for query in queries if "SAVEPOINT" not in query["sql"]]
    return statements[1:] if connection.vendor == "postgresql" else statements  # its one more takes the campaign's lock


@pytest.mark.parametrize("size", [3, 300])
def test_a_label_takes_twelve_queries_and_none_scans_a_table(size):
    person = join(open_campaign(conversations=recorded(size, "ab")), "someone", None)
    queries = queries_of(work.label, person, work.resume(person)["ask"], YES)
    assert len(queries) == 12
    if connection.vendor == "sqlite":
        steps = [row[3] for sql in queries for row in connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}")]
        assert [step for step in steps if step.startswith("SCAN")] == []
        assert any("open_items" in step for step in steps)


@pytest.mark.parametrize("others", [0, 20])
def test_each_step_of_a_chat_takes_a_fixed_number_of_queries(others):
    campaign, worker = open_chats(), living_worker()
    for number in range(others):
        work.resume(join(campaign, f"other {number}", None))
    workers.beat(worker)
    person = join(campaign, "someone", None)
    greeting_of(campaign.pk, campaign.wording)  # read once in a process
    counts = [len(queries_of(work.resume, person))]
    counts.append(len(queries_of(work.send_message, participant_with_work(person.pk), None, "Hello.")))
    counts.append(len(queries_of(answer, Job.objects.get())))
    counts.append(len(queries_of(work.label, person, look(person)["ask"], YES)))
    assert counts == [15, 16, 23, 8]


def test_a_person_has_one_pseudonym_in_all_of_a_researcher_s_campaigns():
    campaigns = [open_campaign(slug, conversations=recorded(1)) for slug in "ab"]
    assert len({join(campaign, "someone", None).pseudonym for campaign in campaigns}) == 1
    assert join(campaigns[0], "another", None).pseudonym != campaigns[1].participants.get().pseudonym
