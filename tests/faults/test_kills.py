import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.openai_server import Answer
from tests.running_site import contexts, hosted, recorded


def test_a_reply_that_outlasts_its_lease_is_asked_for_only_once(site, bot_server):
    bot_server.default = Answer(delay=18)
    site.campaign(bots=[hosted(bot_server)], contexts=contexts(1)).wait_for_replies()
    assert len(bot_server.requests) == 1


def big_file(site, count):
    labels = [{"rater": f"r{n}", "sensible": n % 2 == 0} for n in range(5)]
    chats = recorded(count)
    for chat in chats:
        chat["messages"][0]["content"] += " padding" * 180
        chat["messages"][1]["labels"] = labels
    return site.write("big.jsonl", chats)


@pytest.mark.one_mode  # only on SQLite does one writer hold up the others
def test_people_label_throughout_a_thirty_megabyte_import_and_its_export(own_site):
    campaign = own_site.start().campaign(conversations=recorded(3000), items_per_participant=3000)
    assert big_file(own_site, 18_000).stat().st_size > 30_000_000

    def import_and_export():
        own_site.run("import_ratings", "big", "big.jsonl")
        return own_site.api.get("campaigns/big/export/").content.count(b"\n")

    def keep_labelling(_):
        person, count = campaign.join(), 0
        while not rows.done():
            person.label()
            count += 1
            time.sleep(0.05)
        return count

    with ThreadPoolExecutor(4) as pool:
        rows = pool.submit(import_and_export)
        counts = list(pool.map(keep_labelling, range(3)))
    assert rows.result() == 90_001
    assert min(counts) > 5 and len(campaign.labels()) == sum(counts)


def test_an_import_that_is_killed_leaves_nothing_and_can_be_run_again(own_site):
    big_file(own_site, 6000)
    count = "from webapp.models import Label; print(Label.objects.count())"
    own_site.run("token", "ada")
    importer = own_site.spawn("import_ratings", "big", "big.jsonl")
    watcher = f"from webapp.models import Label\nwhile not Label.objects.exists(): pass\n{count}"
    assert 0 < int(own_site.run("shell", "-v", 0, "-c", watcher)) < 30_000
    importer.kill()
    assert "no campaign called big" in own_site.run("report", "big", fails=True)
    own_site.run("import_ratings", "big", "big.jsonl")
    assert json.loads(own_site.run("report", "big", "--format", "json"))["labels"] == 30_000
