import hashlib
import json
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pyarrow.parquet as pq
import pytest
import yaml
from markdown_it import MarkdownIt

from tests.openai_server import Answer, OpenAIServer, choice, completion
from tests.release_loaders import loaded
from tests.running_site import GENERIC, QUESTIONS, Campaign, hosted, new_slug, recorded

PROLIFIC_ID = "5f3a9c2b1d4e6f7a8b9c0d1e"
KEY = "sk-Zq81secret77"
REDIRECT = "https://uni.sona-systems.example/credit.aspx?credit_token=T0KENzz91&survey_code={id}"
NAME = "A <b>study</b> | of [x](y) & 100% {bots"
SECRETS = [
    *(PROLIFIC_ID, KEY, "T0KENzz91", "sona-systems", "STUDY77", "FINISH42", "127.0.0.1", "/srv/", "Zelda", "A3KX9"),
    *("@example.org", "7700 900", "my comment", "zelda", "crowd-worker", "ASSIGNMENT"),
]


def released(campaign):
    data = campaign.request("GET", "export/?format=dataset").content
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {"zip": data} | {name: archive.read(name) for name in archive.namelist()}


def rows(files, table):
    return [json.loads(line) for line in files[f"data/{table}.jsonl"].splitlines()]


def imported(site, name, content):
    campaign = Campaign(site, new_slug())
    campaign.request("POST", "import/", files=[("files", (name, content))])
    return campaign


def figures(report):
    keys = ("name", "turns", "labels", "sensibleness", "specificity", "ssa", "ratings", "rated")
    whole = ("agreement", "comparisons", "vote_rule", "raters", "exclusions", "questions", "simulated")
    return [{key: bot[key] for key in keys} for bot in report["bots"]], {key: report[key] for key in whole}


def work(person, chance, says):
    while (state := person.wait())["step"] in ("write", "label", "rate"):
        if state["step"] == "write":
            person.write(says)
            continue
        truths = {name: chance.random() < 0.7 for name in ("sensible", "specific", "kind")}
        answers = truths | {"fault": "Dull", "overall": chance.randint(1, 5), "remark": says}
        person.call("labels", turn=state["ask"], answers={q["name"]: answers[q["name"]] for q in state["questions"]})
    person.call("comment", text="my comment")


def echo(request):
    said = request.body["messages"][-1]["content"]
    one = choice(f"You said: {said}", [-0.1], reasoning_content=f"They wrote {said[5:]}")
    return Answer(body=completion(one, choice(said.lower()[:30], [-2.0])) | {"model": "/srv/models/tiny.gguf"})


@pytest.fixture(scope="module")
def campaigns(site):
    chance = random.Random(3)
    crowd = {"questions": QUESTIONS, "marketplace": "other", "redirect": REDIRECT, "study_id": "STUDY77"}
    crowd |= {"completion_code": "FINISH42", "pay": "2.50", "name": NAME}
    asked = [{"id": f"c{n}", "messages": [{"role": "user", "content": f"Mail a{n}@example.org"}]} for n in range(6)]
    bots = [GENERIC, GENERIC | {"name": "twin"}]
    static = site.campaign(bots=bots, contexts=asked, raters=4, vote_rule="dawid_skene", gold="default", **crowd)
    static.wait_for_replies()
    with OpenAIServer(default=echo) as server:
        bots = [hosted(server, key=KEY, samples=2, model="/srv/models/tiny.gguf", system=f"Keep {KEY}."), GENERIC]
        turns = {"bot_turns": {"min": 2, "max": 2}, "conversations_per_participant": 2, "reply_delay": 0}
        chat = site.campaign(kind="interactive", bots=bots, **turns, **crowd)
        typed = {"Zelda": "I am zelda.", PROLIFIC_ID: f"My id: {PROLIFIC_ID}", "c": "Ring 07700 900123, FINISH42?"}
        for campaign in static, chat:
            for name, says in (typed | {"d": "Nice day.", "e": "Fine.", "f": "Good."}).items():
                work(person := campaign.join(name, study="STUDY77"), chance, says)
                if name == "c":
                    campaign.request("PUT", campaign.page_of(person) + "exclusion/", json={"rule": "too quick"})
                    campaign.request("PATCH", "wording/", json={"instructions": "Second *version*. End with FINISH42."})
    table = ["bot,context,reply,rater,sensible,specific,excluded,AssignmentId,contact,mood"]
    for n in range(48):
        rater, votes = f"crowd-worker-{n % 3}", f"{chance.randint(0, 1)},{chance.randint(0, 1)},{int(n % 11 == 0)}"
        contact = ("A3KX9QZ7TW2M4B", "A3KX9QZ7TW2M5C")[n % 2]
        place = f"{'xy'[n // 24]},Call 07700 90012{n // 3 % 8},Hi crowd-worker-1"
        table.append(f"{place},{rater},{votes},ASSIGNMENT,{contact},{n % 4}")
    found = {"static": static, "chat": chat, "imported": imported(site, "labels.csv", "\n".join(table))}
    static.request("PATCH", "release/", json={"authors": "Ada & Co\nB. {Babbage", "license": "CC BY 4.0"})
    static.request("PATCH", "release/", json={"description": "# No heading <script>\n\n![x](https://x.example/y)"})
    return found | {"empty": site.campaign(open=False, kind="interactive", bots=[GENERIC], onboarding="default")}


@pytest.fixture(scope="module")
def releases(campaigns):
    return {kind: released(campaign) for kind, campaign in campaigns.items()}


@pytest.mark.one_mode
def test_datasets_and_mlcroissant_load_every_kind_of_campaign(releases, tmp_path):
    for kind, files in releases.items():
        zipfile.ZipFile(BytesIO(files["zip"])).extractall(tmp_path / kind)
    for files, read in zip(releases.values(), loaded([tmp_path / kind for kind in releases], tmp_path), strict=True):
        labels, conversations = rows(files, "labels"), rows(files, "conversations")
        assert read["errors"] == []
        filled = {table: rows(files, table) for table in ("labels", "conversations", "bots") if rows(files, table)}
        assert read["datasets"] == filled
        assert read["default"] == list((labels or filled["bots"])[0])
        assert read["croissant"]["labels"] == [{f"labels/{key}": row[key] for key in row} for row in labels]
        texts = [
            [m["conversations/messages/content"] for m in row["conversations/messages"]]
            for row in read["croissant"]["conversations"]
        ]
        assert texts == [[message["content"] for message in row["messages"]] for row in conversations]
    assert [len(rows(files, "labels")) for files in releases.values()] == [120, 36, 48, 0]


def test_schemas_are_the_same_for_every_campaign_and_checksums_are_right(releases):
    for files in releases.values():
        for path in "data/labels.parquet", "data/conversations.parquet":
            assert pq.read_schema(BytesIO(files[path])) == pq.read_schema(BytesIO(releases["chat"][path]))
        stated = {file["contentUrl"]: file["sha256"] for file in json.loads(files["croissant.json"])["distribution"]}
        fixed = files.keys() - {"zip", "README.md", "datasheet.md", "croissant.json"}
        assert stated == {path: hashlib.sha256(files[path]).hexdigest() for path in fixed}


@pytest.mark.parametrize("kind", ["static", "chat", "imported"])
def test_importing_a_release_gives_the_scores_of_its_report_and_of_the_campaign(site, campaigns, releases, kind):
    report, original = json.loads(releases[kind]["report.json"]), campaigns[kind].get("report/")
    assert report["exclusions"]["raters"] and report["bots"][0]["ssa"]["low"] is not None
    assert [bot["ssa"] for bot in report["bots"]] == [bot["ssa"] for bot in original["bots"]]
    assert kind == "imported" or report == original
    again = imported(site, "release.ZIP", releases[kind]["zip"])
    assert figures(again.get("report/")) == figures(report)
    twice = imported(site, "again.zip", released(again)["zip"])
    assert figures(twice.get("report/")) == figures(report)


@pytest.mark.parametrize("path", ["conversations.jsonl", "labels.parquet"])
def test_a_releases_files_can_also_be_imported_unzipped(site, releases, path):
    report = imported(site, path, releases["chat"][f"data/{path}"]).get("report/")
    scores = [
        [(bot["ssa"], bot["ratings"]["overall"]) for bot in each["bots"]]
        for each in (report, json.loads(releases["chat"]["report.json"]))
    ]
    assert scores[0] == scores[1]
    assert not report["simulated"] and "further_answers" not in str(report)


def test_no_secret_id_or_contact_is_in_a_release_and_plain_exports_are_untouched(campaigns, releases):
    for kind, files in releases.items():
        for path, content in files.items():
            text = str(pq.read_table(BytesIO(content)).to_pylist()) if "parquet" in path else content.decode("latin-1")
            assert path == "zip" or [secret for secret in [*SECRETS, PROLIFIC_ID[2:12]] if secret in text] == [], (
                kind,
                path,
            )
    replies = {row["reply"] for row in rows(releases["chat"], "labels")}
    assert {"You said: I am [id].", "You said: My id: [id]", "You said: Ring [phone], [id]?"} < replies
    assert f"You said: My id: {PROLIFIC_ID}" in {row["reply"] for row in campaigns["chat"].labels()}


def test_candidates_and_thinking_are_kept_only_where_nothing_is_masked(releases):
    made = {
        row["messages"][1]["content"]: row["messages"][2]["generation"]
        for row in rows(releases["chat"], "conversations")
        if row["bot"] == "hosted"
    }
    assert (len(made["Nice day."]["candidates"]), made["Nice day."]["thinking"]) == (2, "They wrote day.")
    assert (made["I am [id]."]["candidates"], made["I am [id]."]["thinking"]) == (None, None)
    assert made["Fine."]["revision"] == "[private]/tiny.gguf"


def test_a_release_holds_each_version_of_the_instructions_the_checks_and_the_settings(campaigns, releases):
    files = releases["static"]
    versions = {row["instructions"] for row in rows(files, "labels")}
    texts = {json.loads(files[f"instructions/{version}.json"])["instructions"] for version in versions}
    assert len(texts) == 2 and "Second *version*. End with [id]." in texts
    assert "model-written" in json.loads(files["checks/gold.json"])["origin"]
    assert json.loads(releases["empty"]["checks/test.json"])["items"] and "checks/test.json" not in files
    settings = json.loads(releases["chat"]["campaign.json"])
    assert (settings["rules"]["pay"], settings["rules"]["bot_turns"]) == ("2.50", {"min": 2, "max": 2})
    assert settings["bots"][0].items() > {"samples": 2, "model": "[private]/tiny.gguf", "system": "Keep [id]."}.items()


def test_the_card_shows_the_researchers_words_as_text_and_invents_nothing(releases):
    _, head, body = releases["static"]["README.md"].decode().split("---\n", 2)
    assert yaml.safe_load(head).items() > {"pretty_name": NAME, "license": "cc-by-4.0"}.items()
    for text in body, releases["static"]["datasheet.md"].decode():
        page = MarkdownIt("commonmark").enable("table").render(text)
        assert [tag for tag in ("<b>", "<script", "<img", "<a ", "<h1>No") if tag in page] == []
    assert r"author = {Ada \& Co and B. (Babbage}" in body
    bare, described = releases["chat"]["README.md"].decode(), json.loads(releases["chat"]["croissant.json"])
    assert "license:" not in bare and "author =" not in bare and described.keys().isdisjoint({"license", "creator"})


def test_imported_labels_are_not_described_as_collected_here(releases):
    card, sheet = (releases["imported"][path].decode() for path in ("README.md", "datasheet.md"))
    assert "45 collected elsewhere and imported" in card and "Participants judged" not in card
    assert "3 of the labels table's rows are repeats" in card and "40 labels, from 3 raters. Left out: 5" in card
    assert "How were answers collected?**\\\n**For the authors to fill in.**" in sheet
    assert "How were answers collected?**\\\nOnline" in releases["static"]["datasheet.md"].decode()


def test_a_simulated_campaign_is_marked_in_every_part_and_after_an_import(site):
    chats = recorded(2)
    for chat in chats:
        chat["messages"][1]["labels"] = [{"rater": "r", "sensible": True, "source": "simulation"}]
    rival = {"bot": "other", "messages": [{"role": "assistant", "content": "Hello."}]}
    chats[0]["comparisons"] = [{"rival": rival, "labels": [{"outcome": "win", "source": "simulation"}]}]
    files = released(imported(site, "chats.json", json.dumps(chats)))
    marks = (b"Simulated data", b'"simulated": true', b'"simulated_campaign":true')
    for path in files.keys() - {"zip"}:
        if path.endswith(".parquet"):
            assert pq.read_table(BytesIO(files[path]))["simulated_campaign"].unique().to_pylist() == [True]
        else:
            assert any(mark in files[path] for mark in marks), path
    assert imported(site, "again.zip", files["zip"]).get("report/")["simulated"]


def test_the_report_is_that_of_the_data_while_people_go_on_labelling(site):
    campaign = site.campaign(conversations=recorded(400), raters=1, items_per_participant=400)
    person = campaign.join()
    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(lambda: [released(campaign) for _ in range(2)])
        while person.step == "label" and not download.done():
            person.label()
    for files in download.result():
        assert json.loads(files["report.json"])["labels"] == len(rows(files, "labels"))


def test_the_command_writes_the_zip(site, campaigns):
    site.run("export", campaigns["empty"].slug, "--format", "dataset")
    assert zipfile.is_zipfile(site.folder / f"{campaigns['empty'].slug}.zip")
