import json
import random
import statistics
import tracemalloc
from io import BytesIO

import krippendorff
import pytest

from tests.running_site import Campaign, new_slug, recorded
from webapp import models
from webapp.actions.accounts import researcher_named
from webapp.actions.importing import import_files
from webapp.queries.records import export

HEADER = "bot,conversation,context,reply,rater,sensible,specific\n"


def imported(site, *files, slug=None, status=200):
    campaign = Campaign(site, slug or new_slug())
    campaign.answer = campaign.request("POST", "import/", status, files=[("files", file) for file in files]).json()
    return campaign


def labelled(chats, raters, seed=0, **more):
    chance = random.Random(seed)
    for chat in chats:
        for message in chat["messages"][1::2]:
            rate = chance.random()
            message["labels"] = [{"rater": rater, "sensible": chance.random() < rate, **more} for rater in raters]
    return chats


def jsonl(chats, name="chats.jsonl"):
    return name, "".join(f"{json.dumps(chat)}\n" for chat in chats)


def figures(campaign):
    report = campaign.get("report/")
    scores = [
        {key: bot[key] for key in ("name", "turns", "sensibleness", "specificity", "ssa", "ratings")}
        for bot in report["bots"]
    ]
    return scores, report["agreement"], report["comparisons"], report["vote_rule"], report["protocol"]


@pytest.fixture(scope="module", params=["static", "recorded", "interactive", "rated"])
def collected(request, site):
    chance = random.Random(1)
    if request.param == "rated":
        ratings = lambda: [{"overall": chance.randint(1, 5)} for _ in range(3)]  # noqa: E731
        return imported(site, jsonl([chat | {"ratings": ratings()} for chat in recorded(8, "ab", turns=2)]))
    if request.param == "interactive":
        bots = [{"name": name, "kind": "generic"} for name in "ab"]
        turns = {"min": 2, "max": 2}
        campaign = site.campaign(
            kind="interactive", bots=bots, bot_turns=turns, conversations_per_participant=2, reply_delay=0
        )
    else:
        campaign = site.campaign(conversations=recorded(6, "ab", turns=1 + (request.param == "recorded")))
    for number in range(6):
        person = campaign.join(f"marketplace-id-{number}")
        while person.wait()["step"] in ("write", "label"):
            person.write('=1+1, "she" said\n') if person.step == "write" else person.label(
                chance.random() < 0.7, chance.random() < 0.5
            )
    return campaign


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_export_then_import_gives_the_same_scores_and_intervals(site, collected, format):
    exported = collected.request("GET", f"export/?format={format}").content
    assert b"marketplace-id" not in exported
    scores = figures(collected)
    assert (scores[0][0]["ssa"] or scores[0][0]["ratings"]["overall"])["low"] is not None
    again = imported(site, (f"labels.{format}", exported))
    assert figures(again) == scores
    texts = [[(row["bot"], row["context"], row["reply"]) for row in each.labels()] for each in (again, collected)]
    assert texts[0] == texts[1]


def test_imported_sensibleness_and_alpha_match_an_independent_calculation(site):
    chats = labelled(recorded(8, turns=4), [f"r{n}" for n in range(6)])
    votes = [[label["sensible"] for label in message["labels"]] for chat in chats for message in chat["messages"][1::2]]
    report = imported(site, jsonl(chats)).get("report/")
    majority = statistics.mean((sum(row) > 3) + (sum(row) == 3) / 2 for row in votes)
    alpha = krippendorff.alpha(value_counts=[[6 - sum(row), sum(row)] for row in votes], level_of_measurement="nominal")
    assert report["bots"][0]["sensibleness"]["value"] == pytest.approx(majority, abs=1e-6)
    assert report["agreement"]["sensible"]["alpha"] == pytest.approx(alpha, abs=1e-6)
    assert (report["bots"][0]["specificity"], report["bots"][0]["ssa"]) == (None, None)


def test_a_bad_line_after_many_good_ones_adds_nothing_to_a_new_or_an_old_campaign(site):
    name, good = jsonl(labelled(recorded(1500), "xyz"))
    bad = (name, good + '{"messages": 3}\n')
    refused = imported(site, bad, status=400)
    assert "chats.jsonl, line 1501" in refused.answer["detail"]
    refused.request("GET", status=404)
    old = imported(site, ("a.csv", HEADER + "b,1,Hi,Ho,r1,1,1\n"))
    imported(site, ("b.csv", HEADER + "b,2,Hi,Ho,r1,1,1\n"), bad, slug=old.slug, status=400)
    assert (len(old.labels()), len(old.get()["bots"])) == (1, 1)


def test_raters_files_are_joined_whether_they_come_together_or_apart(site):
    files = [
        (f"{rater}.csv", f"{HEADER}b,1,Hi,Ho,{rater},{answer},0\n")
        for rater, answer in (("r1", 1), ("r2", 1), ("r3", 0))
    ]
    apart = imported(site, files[0])
    imported(site, *files[1:], slug=apart.slug)
    for campaign in (apart, imported(site, *files)):
        bot = campaign.get("report/")["bots"][0]
        assert (bot["turns"], bot["labels"], bot["sensibleness"]["value"]) == (1, 3, 1)


def test_importing_a_file_again_changes_nothing_and_a_contradiction_is_refused(site):
    file = ("a.csv", HEADER + "b,1,Hi,Ho,r1,1,1\nb,1,Hi,Ho,,1,1\n")
    campaign = imported(site, file)
    assert imported(site, file, slug=campaign.slug).answer["skipped_files"] == ["a.csv"]
    for row, cause in (
        ("b,1,Hi,Ho,r1,0,0", "'r1' answered differently"),
        ("b,1,Hi,Hum,r2,0,0", "message 2 is different"),
    ):
        assert cause in imported(site, ("b.csv", HEADER + row), slug=campaign.slug, status=400).answer["detail"]
    assert len(campaign.labels()) == 2


def test_a_campaign_s_own_export_cannot_overwrite_what_it_collected(site):
    campaign = site.campaign(conversations=recorded(1))
    campaign.join().label()
    own = ("own.csv", campaign.request("GET", "export/").content)
    assert "collects its labels" in imported(site, own, slug=campaign.slug, status=400).answer["detail"]


def test_simulated_labels_are_marked_in_every_report_and_export_and_stay_so(site):
    campaign = imported(site, jsonl(labelled(recorded(6), "xyz", source="simulation")))
    for format in ("text", "html", "latex"):
        assert "Simulated data" in campaign.request("GET", f"report/?format={format}").text
    exported = campaign.request("GET", "export/")
    assert "simulated" in exported.headers["content-disposition"]
    assert imported(site, ("again.csv", exported.content)).get("report/")["simulated"] is True


def test_a_model_s_labels_are_kept_but_never_scored(site):
    campaign = imported(site, jsonl(labelled(recorded(2), ["judge"], source="model")))
    assert (len(campaign.labels()), campaign.get("report/")["labels"]) == (2, 0)


def test_the_html_report_stands_alone_and_keeps_names_as_text(site):
    campaign = imported(site, jsonl(labelled(recorded(6, ["<script>x</script>"]), "xyz", specific=False)))
    page = campaign.request("GET", "report/?format=html").text
    assert "&lt;script&gt;" in page and "data:image/svg+xml" in page
    assert not any(outside in page for outside in ("<script>x", "<script src", "href=", "/static/"))
    assert campaign.request("GET", "plots/scores/?format=pdf").content.startswith(b"%PDF")
    assert b"<svg" in campaign.request("GET", "plots/sensibleness-specificity/").content
    campaign.request("GET", "plots/perplexity/", 404)


def test_browsing_gates_specific_as_the_report_does(site):
    rows = "".join(f"b,1,Hi,Ho,r{n},{answers}\n" for n, answers in enumerate(["0,", "0,", "0,", "1,1", "1,1"]))
    campaign = imported(site, ("a.csv", HEADER + rows))
    assert campaign.get("report/")["bots"][0]["specificity"]["value"] == 0
    assert [campaign.get("conversations/", answer=answer)["count"] for answer in ("specific", "not_specific")] == [0, 1]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_imported_half_emoji_nul_and_line_break_are_stored_and_go_through_every_export(site, format):
    messages = [
        {"role": "user", "content": "a\ud83d b\0"},
        {"role": "assistant", "content": "One.\nuser: Two.", "note\0": "\ud83d", "labels": [{"sensible": True}]},
    ]
    first = imported(site, jsonl([{"id": "c\0", "bot": "b\ud83d", "messages": messages}]))
    (chat,) = imported(site, (f"a.{format}", first.request("GET", f"export/?format={format}").content)).conversations()
    assert (chat["id"], chat["bot"]) == ("c\ufffd", "b\ufffd")
    assert [(message["role"], message["content"]) for message in chat["messages"]] == [
        ("user", "a\ufffd b\ufffd"),
        ("assistant", "One.\nuser: Two."),
    ]


@pytest.mark.django_db
def test_an_export_four_times_as_long_takes_no_more_memory(monkeypatch):
    monkeypatch.setattr("webapp.queries.records.LARGEST_PAGE", 10)  # or a page's size would follow the clock

    def peak(count):
        chats = labelled(recorded(count), "xyz")
        for chat in chats:
            chat["messages"][0]["content"] += " padding" * 1000
        name, lines = jsonl(chats)
        import_files(researcher_named("ada"), f"s{count}", [(BytesIO(lines.encode()), name)])
        chunks = export(models.Campaign.objects.get(slug=f"s{count}"), "csv")
        tracemalloc.start()
        try:
            assert sum(chunk.count(b"\n") for chunk in chunks) == 3 * count + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 1.3 * peak(100) > peak(400)
