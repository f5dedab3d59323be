"""Importing a table whose columns have other names, and putting a wrong mapping right."""

from io import BytesIO, StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from rest_framework.test import APIRequestFactory, force_authenticate

from evaluation.formats.mapping import Mapping
from evaluation.records import InputError
from tests.running_site import recorded
from tests.webapp.in_process import YES, label_with, newcomer, open_campaign
from webapp.actions.accounts import researcher_named
from webapp.actions.importing import import_files
from webapp.actions.uploaded_scores import upload_scores
from webapp.actions.writing import ConflictError
from webapp.api.imports import ImportPreviewView, ImportView
from webapp.models import Campaign, Label, Score
from webapp.queries.records import export

pytestmark = pytest.mark.django_db

TABLE = b"conversation,context,Response,Q1,Q2\nc1,Hi,Yo,1,0\nc2,Hm,So,1,1\n"
OTHER = TABLE.replace(b"c1", b"c3").replace(b"c2", b"c4")
RIGHT = Mapping.parse(["reply=Response", "sensible=Q1", "specific=Q2"], bot="smol")
WRONG = Mapping.parse(["reply=Response", "sensible=Q2"], bot="smol")
MISNAMED = Mapping(RIGHT.meanings, "smlo")


def load(slug, mapping, *tables):
    files = [(BytesIO(table), f"{number}.csv") for number, table in enumerate(tables or [TABLE])]
    return import_files(researcher_named("ada"), slug, files, mapping)


def held(slug):
    campaign = Campaign.objects.get(slug=slug)
    return [bot.name for bot in campaign.bots.all()], b"".join(export(campaign, "csv"))


def test_a_corrected_mapping_replaces_the_import_and_the_same_one_is_skipped():
    load("clean", RIGHT)
    for mistake in (WRONG, MISNAMED, WRONG):
        load("study", mistake)
        assert held("study") != held("clean")
        assert load("study", RIGHT).replaced_files == ["0.csv"]
        assert held("study") == held("clean")
    assert load("study", RIGHT).skipped_files == ["0.csv"]
    assert (Label.objects.count(), Campaign.objects.count()) == (4, 2)


def test_a_correction_needs_all_of_the_campaign_s_files_and_a_failed_one_changes_nothing():
    load("study", WRONG, TABLE, OTHER)
    upload_scores(Campaign.objects.get(), BytesIO(b"bot,conversation,mine\nsmol,c1,3\n"), "s.csv", "higher")
    before = held("study")
    with pytest.raises(ConflictError, match="another mapping"):
        load("study", RIGHT)
    with pytest.raises(InputError, match="line 2: 'sensible' must be"):
        load("study", Mapping.parse(["reply=Q1", "sensible=Response"], bot="smol"), TABLE, OTHER)
    assert (held("study"), Score.objects.count()) == (before, 1)
    load("study", RIGHT, TABLE, OTHER)
    assert Score.objects.count() == 0
    load("clean", RIGHT, TABLE, OTHER)
    assert held("study") == held("clean")


def test_a_correction_leaves_the_labels_that_the_site_collected():
    campaign = open_campaign(conversations=recorded(2, ["smol"]), questions=[])
    label_with(newcomer(campaign), lambda reply: YES)
    table = TABLE.replace(b"\nc", b"\nimported-")
    load("study", WRONG, table)
    load("study", RIGHT, table)
    assert sorted(Label.objects.values_list("source", flat=True)) == ["import"] * 2 + ["person"] * 2


def test_the_command_and_the_api_take_the_same_mapping_and_a_preview_stores_nothing(tmp_path, monkeypatch):
    def post(view, **where):
        parts = {"column": ["reply=Response", "sensible=Q1"], "ignore": "Q2", "bot": "smol"}
        request = APIRequestFactory().post("/", {"files": SimpleUploadedFile("a.csv", TABLE), **parts})
        force_authenticate(request, researcher_named("ada"))
        return view.as_view()(request, **where).data

    assert post(ImportPreviewView)["counts"] == {"bots": 1, "conversations": 2, "labels": 2, "raters": 0}
    assert not Campaign.objects.exists()
    assert post(ImportView, slug="by-api")["labels"] == 2
    (path := tmp_path / "a.csv").write_bytes(TABLE)
    flags = ["--column", "sensible=Q1", "--column", "reply=Response", "--ignore", "Q2", "--bot", "smol"]
    monkeypatch.setattr("webapp.management.base.prepare_database", lambda: None)
    call_command("import_ratings", "by-command", path, *flags, stdout=StringIO())
    assert held("by-command") == held("by-api")
    assert b"smol,c1,2,Hi,Yo,,1,,import" in held("by-api")[1]
