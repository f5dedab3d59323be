"""A scripted server stands in for the judge. The people are simulated too."""

import io
import json
import zipfile

import pytest

from bots.scorers.judge.entries import judge_entry
from evaluation.records import InputError
from tests.openai_server import Answer
from tests.running_site import GENERIC, contexts, hosted, new_slug, recorded
from tests.webapp.in_process import open_campaign
from tests.webapp.test_scoring import imported, scored
from webapp.actions import judging
from webapp.actions.accounts import researcher_named
from webapp.actions.creating import copy_campaign, create_campaign
from webapp.actions.scoring import order_as_they_end
from webapp.definition import from_file
from webapp.models import Job
from webapp.queries.campaigns import reloaded
from webapp.queries.judges import judge_of

KEY = "sk-judge-0123456789abcdef"
MARKED = "judge (model-labelled)"


def is_good(text):
    return int(text.rsplit("Reply ", 1)[1].split(".")[1]) % 3 > 0


def like_people(request):
    prompt = request.body["messages"][-1]["content"]
    return Answer("Hard to say" if "Reply 0.7.0" in prompt else "Yes." if is_good(prompt) else "No.")


def test_a_judge_reads_all_and_people_a_sample(site, bot_server):
    bot_server.default = like_people
    fields = {"conversations": recorded(60, ["alpha"]), "sample": 24, "raters": 1, "items_per_participant": 8}
    campaign = site.campaign(judge=hosted(bot_server, "big", key=KEY), metrics=None, **fields)
    for _ in range(3):
        person = campaign.join()
        while person.wait()["step"] == "label":
            person.label(is_good(person.reply), is_good(person.reply))
    report = scored(campaign)
    [plain], [helped] = report["bots"], report["judged"]["bots"]
    assert (helped["judged"], helped["missing"], helped["labelled"], report["labels"]) == (59, 1, 24, 24)
    assert plain["ssa"]["value"] == pytest.approx(sum(is_good(row["reply"]) for row in campaign.labels()) / 24)
    assert helped["ssa"]["value"] == pytest.approx(40 / 60, abs=0.04) and helped["weights"]["ssa"] > 0.7
    assert report["metrics"]["judge"]["unscored"] == 0
    assert {request.headers["authorization"] for request in bot_server.requests} == {f"Bearer {KEY}"}
    assert "alpha" not in str(bot_server.requests)

    chat = next(chat for chat in campaign.conversations() if chat["id"] == "c1")
    assert chat["messages"][1]["automatic_metrics"][MARKED] == 1
    with zipfile.ZipFile(io.BytesIO(campaign.request("GET", "export/?format=dataset").content)) as dataset:
        released = b"".join(map(dataset.read, dataset.namelist())).decode("latin-1")
    shown = released + json.dumps([report, campaign.get(), campaign.get("judge/")])
    assert MARKED in released and KEY not in shown and bot_server.url not in released

    asked = len(bot_server.requests)
    campaign.post("score/", metrics=["judge"])
    assert scored(campaign)["judged"] == report["judged"] and len(bot_server.requests) == asked


def test_a_failing_judge_resumes_and_imported_labels_are_not_corrected(site, bot_server):
    chats = recorded(4)
    chats[0]["messages"][1]["labels"] = [{"rater": "r1", "sensible": True, "specific": True}]
    campaign = imported(site, chats)
    assert "has no judge" in campaign.request("POST", "score/", 400, json={"metrics": ["judge"]}).text
    bot_server.script.extend([Answer("No"), Answer("No")])
    bot_server.default = Answer(status=401)
    campaign.request("PUT", "judge/", 202, json=hosted(bot_server, concurrency=1))
    assert scored(campaign)["metrics"]["judge"]["unscored"] == 2
    bot_server.default, bot_server.requests = Answer("No"), []
    path = site.write("judge.yaml", hosted(bot_server, key_env="JUDGE_KEY"))
    site.run("score", campaign.slug, "--metric", "judge", "--scorer", path, env={"JUDGE_KEY": KEY})
    [bot] = campaign.get("report/")["judged"]["bots"]
    assert (len(bot_server.requests), bot["judged"], bot["is_random"], bot["ssa"]) == (2, 4, False, None)


def test_a_key_stays_at_its_address_and_the_web_may_name_no_path(site, bot_server):
    campaign = site.campaign(open=False, bots=[GENERIC], contexts=contexts(1), judge=hosted(bot_server, key=KEY))

    def put(status=202, **entry):
        return campaign.request("PUT", "judge/", status, json=entry)

    assert put(**hosted(bot_server, concurrency=2)).json()["judge"]["has_key"]
    assert not put(url=f"{bot_server.url}/other", model="m").json()["judge"]["has_key"]
    assert "hub name" in put(400, model=str(site.folder)).text
    assert "key_env" in put(400, **hosted(bot_server, key_env="HOME")).text
    assert (
        "apart" in campaign.request("POST", "score/", 400, json={"metrics": ["judge", "fluency"], "scorer": "m"}).text
    )
    campaign.request("DELETE", "judge/", 204)
    assert campaign.get("judge/") == {"judge": None}
    fields = {"slug": new_slug(), "conversations": recorded(1), "metrics": ["judge"]}
    assert "judge: is required" in site.api.post("campaigns/", json=fields).text


@pytest.mark.django_db
def test_the_operator_s_judge_is_lent_but_can_t_be_kept_or_moved(tmp_path, bot_server, settings):
    settings.PRIVATE_BOT_HOSTS = []
    fields = {"slug": "s", "bots": [GENERIC], "contexts": contexts(1), "judge": hosted(bot_server, key=KEY)}
    (tmp_path / "c.json").write_text(json.dumps(fields))
    campaign = create_campaign(researcher_named("ada"), from_file(tmp_path / "c.json"))
    assert campaign.rules.metrics == ["judge"] and KEY not in campaign.judge.sealed_key + str(campaign.judge.spec)
    assert judge_of(copy_campaign(campaign.owner, campaign, "own", None)).entry()["key"] == KEY
    with pytest.raises(InputError, match="private address"):
        copy_campaign(researcher_named("bob"), campaign, "lent", None)
    with pytest.raises(InputError, match="private address"):
        judging.appoint(campaign, judge_entry(hosted(bot_server, "another")))
    settings.PRIVATE_BOT_HOSTS = ["127.0.0.1"]
    assert not judge_of(copy_campaign(researcher_named("bob"), campaign, "lent", None)).sealed_key

    for _ in range(3):
        order_as_they_end(campaign, [(campaign.bots.get().pk, 1)])
    assert [len(job.payload["conversations"]) for job in Job.objects.filter(payload__metric="judge")] == [3]
    judging.dismiss(campaign)
    assert reloaded(campaign).rules.metrics == [] and not Job.objects.filter(payload__metric="judge").exists()


@pytest.mark.django_db
def test_a_judge_that_is_named_later_reads_what_comes_and_keeps_its_settings_when_its_key_is_renewed():
    campaign = open_campaign(bots=[GENERIC], contexts=contexts(1))
    entry = {"kind": "openai", "url": "http://127.0.0.1:9/v1", "model": "big"}
    judging.appoint(campaign, judge_entry(entry | {"system": "Be strict.", "key": "sk-old"}), trusted=True)
    for renewal in ({"key": KEY}, {}):
        judging.appoint(campaign, judge_entry(entry | renewal))
        assert [judge_of(reloaded(campaign)).entry()[name] for name in ("system", "key")] == ["Be strict.", KEY]
    assert reloaded(campaign).automatic_metrics == ["judge"]
