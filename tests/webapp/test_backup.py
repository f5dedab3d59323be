import gzip
import io
import json
import random
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from django.apps import apps
from django.db import models

from evaluation.records import InputError
from tests.openai_server import OpenAIServer
from tests.running_site import PRODUCTION, Campaign, Site, contexts, eventually, hosted, recorded
from webapp.backup_file import checked_header, contents

KEY = {"TURNMARK_SECRET_KEY": "the same long secret key on the old site and on the new one"}
TEXT = 'é 🙂 "quoted", \\N \\.\n\\.\r\n\t%s \u2028 '
ODD_VALUES = f"""
from django.db.models import JSONField, Value
from webapp.models import *
first, second, third = Turn.objects.filter(conversation__bot__campaign__slug="odd").order_by("pk")[:3]
Turn.objects.filter(pk=first.pk).update(extra=Value(None, JSONField()), handle=2**63 - 1, text={TEXT!a})
Turn.objects.filter(pk=second.pk).update(extra=[2**70, 0.1, {TEXT!a}], show_at="2031-02-03 04:05:06.000007Z", text="")
Turn.objects.filter(pk=third.pk).update(extra=None, context_key=-(2**63), show_at="2031-02-03 04:05:06+02:00")
for seconds in (float("inf"), 1e-300, 0.1 + 0.2):
    Label.objects.create(item=second.item, answers={{}}, source="import", seconds=seconds, instructions="")
"""
EVERY_ROW = """
import json
from django.apps import apps
for model in apps.get_models(include_auto_created=True):
    if model.__name__ != "Worker":  # its rows change every few seconds
        nulls = [list(model.objects.filter(**{f"{field.name}__isnull": True}).order_by("pk").values_list("pk"))
                 for field in model._meta.fields if field.null]
        print(json.dumps([model.__name__, nulls, *model.objects.order_by("pk").values()], default=str, sort_keys=True))
"""


def python(site, code, **options):
    return site.run("shell", "-v", 0, "-c", code, **options)


def on_sqlite(folder):
    return {"TURNMARK_HOME": str(folder), "DATABASE_URL": "", "REDIS_URL": ""}


def edited(backup, old, new):
    content = gzip.decompress(backup)
    assert old in content
    return gzip.compress(content.replace(old, new, 1), 1)


def rows_in(backup):
    tables = {}
    for part in contents(io.BytesIO(backup)):
        if isinstance(part, tuple):
            columns, rows = part.columns, tables.setdefault(part.name, [])
        else:
            rows.extend(dict(zip(columns, row, strict=True)) for row in part)
    return tables


def results(campaign):
    return [campaign.request("GET", path).content for path in ("report/", "export/")]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A study on SQLite, stopped in mid-run, with its backup."""
    with Site(tmp_path_factory.mktemp("old")) as site, OpenAIServer() as bot_server:
        site.env |= KEY | on_sqlite(site.folder / "home")
        site.spawn("serve", "--port", site.port)
        eventually(lambda: "Turnmark is at" in site.log.read_text())
        campaign = site.campaign(bots=[hosted(bot_server, key="sk-paid-for")], contexts=contexts(4))
        campaign.wait_for_replies()
        campaign.join().label_all()
        person = campaign.join()
        person.label(specific=True)
        site.campaign(slug="odd", conversations=recorded(2))
        python(site, ODD_VALUES)
        site.run("backup", "first.backup")
        path = site.folder / "first.backup"
        study = SimpleNamespace(site=site, campaign=campaign, person=person, path=path, backup=path.read_bytes())
        study.results, study.rows = results(campaign), python(site, EVERY_ROW)
        study.conversations = campaign.request("GET", "export/?format=jsonl").content
        site.kill()
        yield study


def test_a_study_goes_on_after_a_restore_into_a_running_site(old, own_site):
    """In the production run this is the move from SQLite to PostgreSQL, and back."""
    own_site.env |= KEY
    own_site.start().run("restore", "-", input=old.backup)
    assert python(own_site, EVERY_ROW) == old.rows
    if PRODUCTION:
        back = on_sqlite(own_site.folder / "back")
        own_site.run("backup", "second.backup")
        own_site.run("restore", "second.backup", env=back)
        assert python(own_site, EVERY_ROW, env=back) == old.rows

    own_site.api = httpx.Client(base_url=f"{own_site.url}/api/v1/", headers=old.site.api.headers, trust_env=False)
    campaign = Campaign(own_site, old.campaign.slug)
    assert results(campaign) == old.results
    assert campaign.conversations() == [json.loads(line) for line in old.conversations.splitlines()]
    # PostgreSQL keeps a JSON object's keys in an order of its own.
    assert PRODUCTION or campaign.request("GET", "export/?format=jsonl").content == old.conversations

    old.person.site = own_site
    assert (len(old.person.label_all()), len(campaign.join().label_all())) == (3, 4)
    assert "researchers: 1, campaigns: 2" in own_site.run("restore", old.path, fails=True)
    assert len(campaign.labels()) == 12


def test_people_label_throughout_a_backup_which_holds_one_moment(site):
    filler = recorded(100)
    for seed, chat in enumerate(filler):
        chat["messages"][0]["content"] = random.Random(seed).randbytes(4000).hex()
    campaign = site.campaign(conversations=recorded(40), reference=filler)
    people = [campaign.join() for _ in range(4)]
    for person in people:
        person.label()
    with subprocess.Popen([*site.program, "backup", "-"], env=site.env, stdout=subprocess.PIPE) as process:
        # The filler is more than a pipe holds, so the backup now stands between the assignments and the labels.
        backup = process.stdout.read(20_000)
        with ThreadPoolExecutor(4) as crowd:
            list(crowd.map(lambda person: [person.label() for _ in range(5)], people))
        assert process.poll() is None and len(campaign.labels()) == 24
        backup += process.stdout.read()
    assert process.returncode == 0
    tables = rows_in(backup)
    theirs = [row for row in tables["webapp_participant"] if row["external_id"] in {each.name for each in people}]
    raters = [row["rater"] for row in tables["webapp_label"]]
    assert [(row["labels"], raters.count(row["pseudonym"])) for row in theirs] == [(1, 1)] * 4


def test_a_backup_is_private_holds_no_key_and_replaces_only_a_backup(old):
    assert stat.S_IMODE(old.path.stat().st_mode) == 0o600
    content = gzip.decompress(old.backup).decode()
    assert "sk-paid-for" not in content and KEY["TURNMARK_SECRET_KEY"] not in content
    assert "is not a backup" in old.site.run("backup", "home/turnmark.sqlite3", fails=True)


def test_an_older_release_is_restored_wholly_or_not_at_all_and_another_key_needs_consent(old, own_site):
    old.site.run("migrate", "axes", "0006")
    old.site.run("backup", "older.backup")
    older = (old.site.folder / "older.backup").read_bytes()
    assert set(checked_header(io.BytesIO(older)).migrations) < set(checked_header(io.BytesIO(old.backup)).migrations)
    assert "Copy secret.key" in own_site.run("restore", "-", input=older, fails=True)

    restore = ("restore", "-", "--without-bot-keys")
    newer = edited(older, b'"migrations":[', b'"migrations":[["webapp","9999_later"],')
    assert "newer release" in own_site.run(*restore, input=newer, fails=True)
    ownerless = edited(older, b'"username"]}\n[[1,', b'"username"]}\n[[7,')
    assert "auth_user" in own_site.run(*restore, input=ownerless, fails=True)
    own_site.run(*restore, input=older)
    sealed_key = next(row["sealed_key"] for row in rows_in(older)["webapp_bot"] if row["sealed_key"])
    assert python(own_site, EVERY_ROW) == old.rows.replace(sealed_key, "")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda backup: b"", "empty"),
        (lambda backup: backup[:-1], "cut off"),
        (lambda backup: backup[: len(backup) // 2], "cut off"),
        (lambda backup: edited(backup, b'{"end":true}\n', b""), "cut off"),
        (lambda backup: backup[:-200] + bytes([backup[-200] ^ 1]) + backup[-199:], "damaged|cut off"),
        (lambda backup: backup + b"Backed up.\n", "damaged"),
        (lambda backup: edited(backup, b":1,", b":2,"), "newer release"),
        (gzip.decompress, "unpacked"),
        (lambda backup: gzip.compress(b"-- PostgreSQL database dump"), "not one that"),
        (lambda backup: b"SQLite format 3\0", "SQLite database"),
    ],
)
def test_a_file_that_is_not_a_whole_backup_is_refused_with_the_cause(old, spoil, cause):
    with pytest.raises(InputError, match=cause):
        checked_header(io.BytesIO(spoil(old.backup)))


def test_every_column_is_of_a_type_that_both_databases_hand_over_alike():
    plain = (models.IntegerField, models.FloatField, models.BooleanField, models.CharField, models.TextField)
    known = (*plain, models.JSONField, models.DateTimeField, models.GenericIPAddressField, models.ForeignKey)
    assert [field for model in apps.get_models() for field in model._meta.fields if not isinstance(field, known)] == []
