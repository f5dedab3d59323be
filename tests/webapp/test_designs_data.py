"""Pairs, people's own replies, copies and saved labels, on their way out and back in."""

import json
import random
import zipfile
from io import BytesIO

import pytest

from evaluation.formats.mapping import Mapping
from evaluation.metrics.catalogue import MODEL_LABELLED
from evaluation.records import InputError
from tests.running_site import contexts, new_slug, recorded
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
    recording,
    report_of,
    write,
)
from webapp.actions import excluding, releases, work
from webapp.actions.accounts import researcher_named
from webapp.actions.campaigns import set_status
from webapp.actions.creating import ask_second_opinion
from webapp.actions.erasing import drop_ids
from webapp.actions.hidden import purge
from webapp.actions.importing import import_files
from webapp.actions.stopping import stop_where_due
from webapp.models import Bot, Campaign, Job, Judge, Label, Metric
from webapp.queries.browsing import Filters, conversations_matching
from webapp.queries.campaigns import reloaded
from webapp.queries.records import export
from webapp.queries.releases import write_release
from webapp.queries.review import Review, texts_to_review

pytestmark = pytest.mark.django_db
HUMAN = {"name": "people", "kind": "human"}
HEADER = "bot,context,reply,rival_bot,rival_reply,rater,outcome,side"


def released(campaign):
    write_release(reloaded(campaign), target := BytesIO())
    with zipfile.ZipFile(target) as archive:
        return {"zip": target.getvalue()} | {name: archive.read(name) for name in archive.namelist()}


def rows(files, table):
    return [json.loads(line) for line in files[f"data/{table}.jsonl"].splitlines()]


def prose(files):
    return [files[name].decode() for name in ("README.md", "datasheet.md")]


def imported(name, content, slug=None):
    slug, content = slug or new_slug(), content if isinstance(content, bytes) else content.encode()
    import_files(researcher_named("ada"), slug, [(BytesIO(content), name)])
    return Campaign.objects.get(slug=slug)


def figures(report):
    bots = [{key: bot[key] for key in ("name", "turns", "labels", "sensibleness", "ssa")} for bot in report["bots"]]
    same = ("labels", "raters", "pairwise", "comparisons", "agreement", "looks", "settling", "exclusions")
    return bots, {key: report[key] for key in same}


def typed(campaign):
    return {row["released"] for row in texts_to_review(reloaded(campaign), Review())}


def compared(**fields):
    random.seed(0)
    campaign = open_campaign(kind="pairwise", raters=2, items_per_participant=6, **fields)
    while (state := look(person := newcomer(campaign)))["step"] == "compare":
        while state["step"] == "compare":
            state = work.label(person, state["ask"], {"better": random.choice(["left", "left", "tie", "right"])})
    excluding.exclude(campaign.participants.earliest("pk"), "careless")
    return campaign


@pytest.mark.parametrize("of", ["replies", "chats"])
def test_every_export_of_a_pairwise_campaign_imports_to_the_same_report(of):
    twin = recording("c", ["a 0", *(f"mail c{n}@example.org, win left" for n in range(1, 8))])
    replies = {"bots": [numbered("a", 8), numbered("b", 8), twin], "contexts": contexts(8)}
    campaign = compared(**replies if of == "replies" else {"conversations": recorded(20, "ab", turns=2)})
    report = report_of(campaign)
    assert report["pairwise"]["labels"] == Label.objects.filter(excluded=None).count() < Label.objects.count()
    assert report["pairwise"]["win_rates"][0]["p"] is not None
    for word in ("win", "left") if of == "replies" else ():
        releases.redact_phrase(campaign, word)
    files = released(campaign)
    exports = {f"x.{format}": b"".join(export(campaign, format)) for format in ("csv", "jsonl", "parquet")}
    for name, content in (exports | {"x.zip": files["zip"], "c.parquet": files["data/comparisons.parquet"]}).items():
        again = imported(name, content)
        assert (figures(report_of(again)), again.further_questions) == (figures(report), []), name
    assert figures(report_of(imported("x.csv", b"".join(export(again, "csv"))))) == figures(report)
    assert b"example.org" not in files["data/comparisons.jsonl"] + files["data/conversations.jsonl"]
    card, sheet = prose(files)
    assert (
        "### Win rates" in card and "side by side, in random order" in card and "Win rates" in str(files["report.html"])
    )
    assert "relative to other systems?**\\\nRelative." in sheet and "on SSA" not in sheet


def test_files_that_arrive_one_by_one_add_up_whichever_side_a_pair_is_given_from():
    first = [f"a,Q{n},a{n},b,b{n},r1,{'win' if n % 3 else 'loss'},left" for n in range(6)]
    second = [f"b,Q{n},b{n},a,a{n},r2,{'loss' if n % 2 else 'tie'},left" for n in range(6)]
    third = [f"c,Q{n},c{n},b,b{n},,{'win' if n % 2 else 'loss'}," for n in range(6)]
    whole = report_of(imported("all.csv", "\n".join([HEADER, *first, *second, *third])))["pairwise"]
    assert [whole["win_rates"][0][key] for key in ("pairs", "wins", "ties", "losses")] == [6, 7, 3, 2]
    for number, lines in enumerate([first, third, second, ["b,Q0,b0,a,a0,r1,win,right"]]):
        campaign = imported(f"{number}.csv", "\n".join([HEADER, *lines]), "parts")
    imported("ssa.csv", "bot,context,reply,rater,sensible\nb,Q0,b0,r1,1", "parts")
    assert (report_of(campaign)["pairwise"], report_of(campaign)["labels"]) == (whole, 1)
    with pytest.raises(InputError, match=r"x.csv: line 2: .* the rater 'r1' answered differently"):
        imported("x.csv", f"{HEADER}\nb,Q1,b1,a,a1,r1,win,right", "parts")
    assert report_of(campaign)["pairwise"] == whole


def test_one_id_for_two_different_rivals_is_refused():
    with pytest.raises(InputError, match="line 3: b's conversation 'k' has other messages"):
        imported("x.csv", f"{HEADER},rival_conversation\na,Q,1,b,yes,r,win,,k\na,Q,2,b,no,r,win,,k")


def test_both_conversations_pages_show_a_pair_from_their_own_side(client):
    lines = ["a,Q,Mine.,b,<i>Theirs.</i>,r1,win,", "a,Q,Mine.,b,<i>Theirs.</i>,r2,tie,", "a,Z,x,b,y,r1,win,"]
    campaign = imported("x.csv", "\n".join([HEADER, *lines]))
    client.force_login(campaign.owner)
    disputed = conversations_matching(campaign, Filters(disagreement=True))
    pages = {row.bot.name: client.get(f"/campaigns/{campaign.slug}/conversations/{row.pk}/").text for row in disputed}
    assert len(disputed) == 2 and "&lt;i&gt;Theirs." in pages["a"] and "1 won, 1 tied, 0 lost" in pages["a"]
    assert "Mine." in pages["b"] and "0 won, 1 tied, 1 lost" in pages["b"]


def test_a_human_bots_replies_are_reviewed_and_their_writers_id_stays_masked():
    campaign = open_campaign(bots=[HUMAN, numbered("bot", 1)], contexts=contexts(1))
    write(newcomer(campaign, "Ann"), "I am Ann, ann@example.org.")
    label_with(newcomer(campaign), lambda _: YES)
    set_status(campaign, "closed")
    for _ in range(2):
        assert typed(campaign) == {"I am [id], [email]."}
        drop_ids(campaign, even_if_unpaid=True)
    files = released(campaign)
    assert {row["reply"] for row in rows(files, "labels")} == {"I am [id], [email].", "bot 0"}
    assert all("1 chatbot and a human baseline" in text and "participants wrote them" in text for text in prose(files))


def test_what_the_first_campaign_hides_is_hidden_in_a_second_opinion_even_once_it_is_deleted():
    living_worker()
    source = open_chats(bot_turns={"min": 1, "max": 1}, conversations_per_participant=1, completion_code="CODE1234")
    write(person := newcomer(source, "Ann"), "Ann of Green Gables, CODE1234")
    answer(Job.objects.get())
    work.label(person, look(person)["ask"], YES)
    set_status(second := ask_second_opinion(source.owner, source, "second", None), "open")
    label_with(newcomer(second), lambda _: YES)
    releases.redact_phrase(source, "green gables")
    assert typed(second) == {"[id] of [removed], [id]"}
    assert all("This is a second opinion" in text for text in prose(released(second)))
    releases.hand_down_masks(source)
    purge(source)
    assert "[id] of [id], [id]" in typed(second)
    assert [row["context"].count("[id] of [id], [id]") for row in rows(released(second), "labels")] == [1]


def test_a_recheck_hides_the_earlier_campaigns_redactions_and_raters():
    old = imported("x.csv", "bot,context,reply,rater,sensible\nveteran,Zelda here,Hi worker77,worker77,1", "old")
    new = open_campaign("new", conversations=recorded(1), compare_with="old")
    releases.redact_phrase(old, "zelda")
    assert typed(new) == {"[removed] here", "Hi [id]"}
    data = released(new)["data/conversations.jsonl"]
    assert b"[removed] here" in data and b"Hi [id]" in data and old.bots.get().conversations.get().name not in str(data)


def test_a_release_scores_only_its_own_bots_and_a_recheck_is_no_bot_after_an_import():
    old = open_campaign("old", bots=[numbered("veteran", 4)], contexts=contexts(4), raters=1)
    label_with(newcomer(old), lambda _: YES)
    new = open_campaign("new", bots=[numbered("novice", 4)], compare_with="old", raters=1)
    label_with(newcomer(new), lambda _: NO)
    assert len(report_of(new)["bots"]) == 2
    report = json.loads((files := released(new))["report.json"])
    assert ([bot["name"] for bot in report["bots"]], len(rows(files, "labels"))) == (["novice"], 8)
    assert all("1 earlier campaign" in text and "is no system" in text for text in prose(files))
    for name, content in ("x.zip", files["zip"]), ("x.csv", b"".join(export(new, "csv"))):
        assert figures(report_of(imported(name, content))) == figures(report)


def test_a_release_keeps_its_looks_its_settling_and_its_shared_labels():
    random.seed(0)
    twins = [recording(name, [f"{name if n % 2 else 'same'} {n}" for n in range(30)]) for name in "xy"]
    rules = {"raters": 3, "stop_when_settled": True, "stop_early": True, "items_per_participant": 4}
    campaign = open_campaign(bots=[*twins, numbered("bad", 30)], contexts=contexts(30), **rules)
    while not campaign.bots.exclude(rests_since=None).exists():
        assert label_with(newcomer(campaign), lambda reply: NO if "bad" in reply or random.random() < 0.15 else YES)
        stop_where_due()
    report, files = report_of(campaign), released(campaign)
    assert any(bot["stopped"] for bot in report["looks"]["bots"]) and report["settling"]
    counted = [row for row in rows(files, "labels") if not row["excluded"]]
    assert sum(not row["shared_copy"] for row in counted) == report["labels"] < len(counted)
    given = sum(not row["shared_copy"] for row in rows(files, "labels"))
    for text in prose(files):
        assert f"and {given} labels:" in text and "any of 5 looks" in text and "reply's first 2" in text
    again = imported("x.zip", files["zip"])
    assert figures(report_of(again)) == figures(report)
    assert figures(report_of(imported("x.zip", released(again)["zip"]))) == figures(report)
    with pytest.raises(InputError, match="could stop early"):
        imported("x.zip", files["zip"], imported("x.csv", "bot,context,reply,sensible\nz,Q,A,1").slug)


def test_a_judge_is_called_model_labelled_and_its_key_and_address_are_left_out():
    campaign = open_campaign(
        bots=[recording("a", ["Try sk-Zq81secret77", "at judge.invalid:81"])], contexts=contexts(2), vote_rule="mean"
    )
    judge = Bot(spec={"kind": "openai", "model": "big", "url": "http://judge.invalid:81/v1"})  # which nothing calls
    judge.set_key("sk-Zq81secret77")
    Judge.keep(campaign.pk, judge)
    label_with(newcomer(campaign), lambda _: YES)
    metric = Metric.objects.create(
        campaign=campaign, name=MODEL_LABELLED, scorer="big at http://judge.invalid:81/v1", version="1"
    )
    for row in campaign.bots.get().conversations.all():
        row.scores.create(
            metric=metric, bot=row.bot, value=0.5, turns=[[1, 0.5]], detail={"missing": 0, "answers": [[1, 0]]}
        )
    files = released(campaign)
    assert all("`judge` is model-labelled" in text and "mean of its votes" in text for text in prose(files))
    assert [name for name, content in files.items() if b"judge.invalid" in content or b"Zq81" in content] == []


def test_a_rival_may_have_any_name_and_an_import_only_so_many_bots():
    pair = "bot,context,reply,rival_bot,rival_reply,outcome\na,Q,1,relabelled from x,2,win"
    assert report_of(imported("pair.csv", pair))["pairwise"]["labels"] == 1
    with pytest.raises(InputError, match="at most 500 bots"):
        imported("many.csv", "bot,context,reply,sensible\n" + "".join(f"b{n},Q,A,1\n" for n in range(501)))


def test_a_corrected_import_does_not_unmask_the_copies_of_what_it_replaces():
    table = b"bot,context,reply,rater,sensible,note\nold,Context 0.,I am Zelda.,r1,1,x"
    old = imported("old.csv", table)
    new = open_campaign("new", bots=[numbered("new", 1)], contexts=contexts(1), compare_with=old.slug)
    label_with(newcomer(new), lambda _: YES)
    releases.redact_phrase(old, "zelda")
    import_files(old.owner, old.slug, [(BytesIO(table), "old.csv")], Mapping.parse(ignored=["note"]))
    assert {row["reply"] for row in rows(released(new), "labels")} == {"new 0", "I am [id]."}
