import re

import httpx
import pytest
from django.urls import get_resolver

from tests.running_site import Campaign, hosted, new_slug, recorded


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            view = getattr(pattern.callback, "cls", None)
            for method in [m for m in ("get", "post", "put", "patch", "delete") if hasattr(view, m)] or ["get"]:
                yield method, prefix + str(pattern.pattern)


def signed_in(site, name):
    browser = httpx.Client(base_url=site.url, trust_env=False)
    assert browser.get(site.run("signin", name).strip()).status_code == 302
    return browser


@pytest.fixture(scope="module")
def bob(site):
    return site.client_for("bob")


def test_every_campaign_address_is_closed_to_strangers_participants_and_other_researchers(site, bob):
    campaign = site.campaign(conversations=recorded(2))
    person = campaign.join()
    person.label()
    ids = {
        "slug": campaign.slug,
        "plot": "scores",
        "bot": campaign.get()["bots"][0]["id"],
        "participant": campaign.get("participants/")["results"][0]["id"],
    }
    bobs_browser, before = signed_in(site, "bob"), campaign.get()
    guarded = [(method, route) for method, route in routes() if "campaigns/<slug:slug>" in route]
    assert len(guarded) > 25
    for method, route in guarded:
        url = site.url + re.sub(r"<\w+:(\w+)>", lambda name: str(ids.get(name[1], 1)), route)
        if "/api/" in route:
            options = {"files": {"files": ("a.jsonl", "{}")}} if route.endswith("import/") else {"json": {}}
            assert site.http.request(method, url, **options).status_code == 401, route
            assert (
                site.http.request(method, url, headers={"Authorization": f"Bearer {person.token}"}).status_code == 401
            )
            assert bob.request(method, url, **options).status_code == (409 if "files" in options else 404), route
        else:
            assert site.http.get(url).headers["location"].startswith("/sign-in/"), route
            assert bobs_browser.get(url).status_code == 404, route
    assert campaign.slug not in bob.get("campaigns/").text + bobs_browser.get("/").text
    assert (campaign.get(), len(campaign.labels())) == (before, 1)


def test_another_campaign_s_bot_is_not_reached_through_one_s_own(site, bob):
    theirs = site.campaign(kind="interactive", bots=[{"kind": "generic"}]).get()["bots"][0]["id"]
    slug = bob.post("campaigns/", json={"slug": new_slug(), "conversations": recorded(1)}).json()["slug"]
    assert bob.patch(f"campaigns/{slug}/bots/{theirs}/", json={}).status_code == 404
    Campaign(site, slug).request("GET", status=404)


def test_sharing_opens_a_campaign_but_not_its_deletion(site, bob):
    campaign = site.campaign(conversations=recorded(1))
    address = f"campaigns/{campaign.slug}/"
    campaign.request("PUT", "sharing/", json={"researchers": ["bob"]})
    assert bob.get(f"{address}report/").status_code == 200
    assert (bob.delete(address).status_code, bob.put(f"{address}sharing/", json={}).status_code) == (403, 403)
    campaign.request("PUT", "sharing/", json={"researchers": []})
    assert bob.get(address).status_code == 404


def test_a_copy_of_a_shared_campaign_does_not_take_its_key(site, bob, bot_server):
    campaign = site.campaign(kind="interactive", bots=[hosted(bot_server, key="sk-ada")])
    campaign.request("PUT", "sharing/", json={"researchers": ["bob"]})
    assert campaign.post("copy/", slug=new_slug())["bots"][0]["has_key"]
    assert not bob.post(f"campaigns/{campaign.slug}/copy/", json={"slug": new_slug()}).json()["bots"][0]["has_key"]


def test_a_call_without_its_slash_is_refused_not_redirected(site):
    response = site.api.post("campaigns", json={})
    assert (response.status_code, "slash" in response.json()["detail"]) == (404, True)


def test_a_sign_in_link_works_once_and_a_session_needs_its_csrf_token(site):
    link = site.run("signin", "cleo").strip()
    with httpx.Client(base_url=site.url, trust_env=False) as browser:
        assert browser.get(link, follow_redirects=True).status_code == 200
        assert browser.post("/api/v1/tokens/").status_code == 403
    assert httpx.get(link, trust_env=False).status_code == 403


def test_a_revoked_token_stops_working(site):
    dan = site.client_for("dan")
    assert dan.delete(f"tokens/{dan.get('tokens/').json()[0]['id']}/").status_code == 204
    assert dan.get("campaigns/").status_code == 401


def test_the_openapi_description_is_valid_and_covers_every_call(site):
    site.run("spectacular", "--validate", "--fail-on-warn")
    paths = site.http.get("/api/v1/schema/?format=json").json()["paths"]
    calls = {
        (method, re.sub(r"<\w+:(\w+)>", r"{\1}", route)) for method, route in routes() if route.startswith("/api/v1/")
    }
    described = {(method, path) for path, methods in paths.items() for method in methods}
    assert calls - described == {("get", "/api/v1/schema/"), ("get", "/api/v1/docs/")}
