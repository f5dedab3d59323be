"""Who may reach what, and where secrets must never be."""

import json
import re
from types import SimpleNamespace

import httpx
import pytest
from django.urls import get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.openai_server import Answer, OpenAIServer, choice, completion
from tests.running_site import eventually, everything_stored, hosted, new_slug, recorded

API, CAMPAIGN = "/api/v1/", "campaigns/<slug:slug>/"
# Every route is in one of these four. A public one has the status with which it answers a stranger's empty call.
PUBLIC = {
    "/c/<slug:slug>/": 200,
    "/healthz": 200,
    "/sign-in/": 200,
    "/sign-in/<int:researcher>/<str:token>/": 403,
    "/sign-out/": 405,
    "/^api/": 404,
    f"{API}work/join/": 400,
    f"{API}work/decline/": 400,
    f"{API}schema/": 200,
    f"{API}docs/": 200,
}
WORK = "state labels messages finish skip last-answer comment next report leave withdraw"
PARTICIPANTS = {f"{API}work/{call}/" for call in WORK.split()}
RESEARCHERS = {"/", "/new/", "/account/", f"{API}campaigns/", f"{API}tokens/", f"{API}tokens/<int:token>/"}
RESEARCHERS |= {f"{API}plan/", f"{API}import-preview/"}
CAMPAIGN_PAGES = """
    . progress/ settings/ report/ participants/ data/ bots/<int:bot>/ conversations/ conversations/<int:conversation>/
    participants/<int:participant>/ pay/ release/ wording/
"""
CAMPAIGN_CALLS = """
    . open/ pause/ close/ copy/ second-opinion/ preview/ sharing/ progress/ retry/ import/ score/ judge/
    uploaded-scores/
    report/ plots/<slug:plot>/ scatter/ export/ conversations/ participants/ participants/<int:participant>/link/
    bots/<int:bot>/ bots/<int:bot>/trials/ bots/<int:bot>/trials/<int:trial>/
    participants/<int:participant>/ participants/<int:participant>/exclusion/ apply-flags/ drop-ids/
    invitations/ invitations/<int:invitation>/ onboarding/ gold/
    wording/ wording/preview/ wording/phrases/ wording/versions/<slug:version>/
    release/ release/texts/ release/redactions/ release/redactions/<int:redaction>/
    pay/ pay/owed/ prolific/ prolific/token/ prolific/draft/ prolific/cost/ prolific/publish/ prolific/places/
    prolific/pause/ prolific/resume/ prolific/stop/ prolific/sync/ prolific/approve/
    prolific/bonuses/ prolific/bonuses/pay/ prolific/bonuses/settle/
"""
CAMPAIGNS = {
    f"{start}{CAMPAIGN}{end.strip('.')}"
    for start, ends in (("/", CAMPAIGN_PAGES), (API, CAMPAIGN_CALLS))
    for end in ends.split()
}
KEY = "sk-" + "0123456789abcdef" * 2
PASSWORD = "a long way round"


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            view = getattr(pattern.callback, "cls", None)
            for method in [m for m in ("get", "post", "put", "patch", "delete") if hasattr(view, m)] or ["get"]:
                yield method, prefix + str(pattern.pattern)


def calls(kind):
    return [(method, route) for method, route in routes() if route in kind]


def call(client, method, route, ids):
    path = re.sub(r"<\w+:(\w+)>", lambda name: str(ids[name[1]]), route.replace("^", ""))
    body = (
        {"files": {"files": ("a.jsonl", "{}")}}
        if route.endswith(("import/", "import-preview/", "-scores/"))
        else {"json": {}}
    )
    return client.request(method, client.base_url.join(path), **({} if method == "get" else body))


def outcome(response):
    return "sign in" if response.headers.get("location", "").startswith("/sign-in/") else response.status_code


def client_of(site, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=site.url, headers=headers, timeout=120, trust_env=False)


def with_csrf_token(browser):
    browser.get("/sign-in/")
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    return browser


def signed_in(site, name):
    browser = client_of(site)
    assert browser.get(site.run("signin", name).strip()).status_code == 302
    return with_csrf_token(browser)


def token_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


def tried(campaign, bot):
    trial = campaign.post(f"bots/{bot}/trials/", messages=[{"role": "user", "content": "Hello."}])["id"]
    eventually(lambda: campaign.get(f"bots/{bot}/trials/{trial}/")["status"] != "pending")
    return trial


@pytest.fixture(scope="module")
def bob(site):
    return site.client_for("bob")


@pytest.fixture(scope="module")
def study(site):
    """Ada's campaign, with a row for every id in a route. Whatever is private to it has the word zebra in it."""
    with OpenAIServer(default=Answer("A zebra's reply.")) as server:
        campaign = site.campaign(name="Zebra", kind="interactive", bots=[hosted(server, "zebra", key=KEY)])
        person = campaign.join("zebra-keeper")
        person.exchange("A zebra's question?")
        bot, browser = campaign.get()["bots"][0]["id"], signed_in(site, "ada")
        listing = browser.get(f"/campaigns/{campaign.slug}/conversations/").text
        ids = {
            "slug": campaign.slug,
            "plot": "scores",
            "bot": bot,
            "trial": tried(campaign, bot),
            "participant": campaign.get("participants/")["results"][0]["id"],
            "conversation": re.search(r"conversations/(\d+)/", listing)[1],
            "token": site.api.get("tokens/").json()[0]["id"],
            "researcher": 1,
            **campaign.further_ids("zebra"),
        }
        yield SimpleNamespace(campaign=campaign, person=person, ids=ids, browser=browser, server=server)


@pytest.fixture(scope="module")
def outsiders(site, study):
    return {
        "a stranger": with_csrf_token(client_of(site)),
        "a guesser": client_of(site, "tm_guess"),
        "a participant": client_of(site, study.person.token),
        "someone with a participant's id": client_of(site, study.campaign.join("zebra-keeper", "a guess").token),
    }


@pytest.fixture(scope="module")
def bobs_browser(site):
    return signed_in(site, "bob")


def test_every_route_is_classed_once():
    assert sorted({route for _, route in routes()}) == sorted([*PUBLIC, *PARTICIPANTS, *RESEARCHERS, *CAMPAIGNS])


def test_public_routes_give_nothing_away(study, outsiders, bob, bobs_browser):
    for method, route in calls(PUBLIC):
        assert call(outsiders["a stranger"], method, route, study.ids).status_code == PUBLIC[route], route
        for client in (*outsiders.values(), bob, bobs_browser):
            response = call(client, method, route, study.ids)
            assert response.status_code < 500 and "zebra" not in response.text.lower(), route


def test_only_a_participant_s_own_token_opens_their_work(site, study, outsiders, bob, bobs_browser):
    before = study.person.call("state")
    forged = study.person.token.rpartition(".")[0] + "." + study.campaign.join().token.rpartition(".")[2]
    refused = [outsiders["a stranger"], outsiders["a guesser"], client_of(site, forged)]
    for method, route in calls(PARTICIPANTS):
        for client in (*refused, bob, bobs_browser, site.api, study.browser):
            assert call(client, method, route, {}).status_code == 401, route
    turn = before["turns"][-1]["id"]
    bodies = {
        "labels": {"turn": turn, "answers": {"sensible": False}},
        "messages": {"after": turn, "text": "Me too."},
        "skip": {"turn": turn},
        "report": {"turn": turn},
        "next": {"turn": turn},
        "comment": {"text": "Mine."},
    }
    for client in (client_of(site, study.campaign.join().token), outsiders["someone with a participant's id"]):
        for method, route in calls(PARTICIPANTS):
            response = client.request(method, route, json=bodies.get(route.split("/")[-2]))
            assert response.status_code in (200, 404, 409) and "zebra" not in response.text, route
    assert (study.person.call("state"), study.campaign.labels()[0]["sensible"]) == (before, "1")


def test_a_researcher_s_routes_are_closed_to_everyone_else(study, outsiders):
    for method, route in calls(RESEARCHERS | CAMPAIGNS):
        for who, client in outsiders.items():
            expected = 401 if route.startswith(API) else "sign in"
            assert outcome(call(client, method, route, study.ids)) == expected, (who, route)


def test_another_researcher_finds_nothing_by_token_or_by_session(study, bob, bobs_browser):
    before = study.campaign.get(), study.campaign.labels()
    for method, route in calls(CAMPAIGNS | {f"{API}tokens/<int:token>/"}):
        expected = 409 if route.endswith("import/") else 404  # an import would make the campaign, so its slug is taken
        assert outcome(call(bobs_browser, method, route, study.ids)) == expected, route
        assert outcome(call(bob, method, route, study.ids)) == (expected if API in route else "sign in"), route
    hint = token_of(study.campaign.site.api)[:8]
    for method, route in calls(RESEARCHERS):
        if method == "get":
            page = call(bobs_browser, method, route, study.ids).raise_for_status().text
            assert not any(private in page for private in (study.campaign.slug, "Zebra", hint)), route
    assert (study.campaign.get(), study.campaign.labels()) == before


def test_the_owner_reaches_what_the_others_are_refused(study):
    for method, route in calls(CAMPAIGNS | RESEARCHERS):
        if method == "get":
            expected = 400 if route.endswith("scatter/") else 200  # it needs a query
            assert outcome(call(study.browser, method, route, study.ids)) == expected, route


def test_another_campaign_s_rows_are_not_reached_through_one_s_own(study, bob, bobs_browser):
    own = bob.post("campaigns/", json={"slug": new_slug(), "kind": "interactive", "bots": [{"kind": "generic"}]}).json()
    ids = study.ids | {"slug": own["slug"]}
    for method, route in calls({route for route in CAMPAIGNS if "<int:" in route}):
        own_bot = {"bot": own["bots"][0]["id"]} if "<int:trial>" in route else {}
        for each in (ids, ids | own_bot):
            assert call(bobs_browser, method, route, each).status_code == 404, route


def test_the_socket_speaks_only_to_a_participant_s_token_and_only_of_their_work(site, study, outsiders, bob):
    def first_push(greeting, path="/ws/work/", **options):
        with connect(site.url.replace("http", "ws") + path, proxy=None, **options) as socket:
            socket.send(json.dumps(greeting))
            return next(map(json.loads, socket), None)

    own, neighbour = {"token": study.person.token}, study.campaign.join()
    assert first_push(own) == study.person.call("state")
    assert first_push({"token": neighbour.token, "participant": study.ids["participant"]}) == neighbour.state
    session = {"Cookie": f"turnmark_session={study.browser.cookies['turnmark_session']}"}
    tokens = map(token_of, (site.api, bob, outsiders["someone with a participant's id"], outsiders["a guesser"]))
    for greeting in ({}, [], {"token": None}, {"token": "zebra-keeper"}, *({"token": token} for token in tokens)):
        assert first_push(greeting, additional_headers=session) is None
    with pytest.raises(InvalidStatus, match="403"):
        first_push(own, path="/ws/other/")


def test_every_page_has_a_strict_content_security_policy(study):
    strict = {
        "default-src 'self'",
        "img-src 'self' data:",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    }
    for route in [route for method, route in routes() if method == "get"] + ["/no-such-page/"]:
        response = call(study.browser, "get", route, study.ids)
        more = {"style-src 'self' 'unsafe-inline'"} if route == f"{API}docs/" else set()  # Swagger UI needs it
        assert set(response.headers["content-security-policy"].split("; ")) == strict | more, route
        assert response.headers["x-content-type-options"] == "nosniff", route


def test_a_key_is_nowhere_in_clear_even_when_the_bot_s_server_echoes_it(site, study):
    campaign, server, seen = study.campaign, study.server, []
    said = f"Your key is {KEY}."
    echo = Answer(body=completion(choice(said, reasoning_content=said)) | {"model": KEY})
    faults = [Answer(status=status, body={"error": {"message": said}}) for status in (400, 401, 200)]
    for answer in (*faults, Answer(status=302, body=said.encode(), headers={"Location": f"/{KEY}"}), echo):
        server.script.append(answer)
        seen.append(campaign.get(f"bots/{study.ids['bot']}/trials/{tried(campaign, study.ids['bot'])}/"))
    server.script.extend([Answer(status=500, body={"error": said}), echo])
    seen.append(campaign.join().exchange())
    assert (list(server.script), server.requests[-1].headers["authorization"]) == ([], f"Bearer {KEY}")
    assert "Your key is" in json.dumps(campaign.get("progress/")["failures"])

    for changes in ({"key": f"{KEY} and a space"}, {"key": [KEY]}, {f"key:{KEY}": None}):
        seen.append(campaign.request("PATCH", f"bots/{study.ids['bot']}/", 400, json=changes).text)
    seen += [call(study.browser, "get", route, study.ids).text for method, route in routes() if method == "get"]
    seen += [campaign.conversations(), campaign.request("GET", "report/?format=html").text]
    assert [each for each in seen if KEY in json.dumps(each)] == []
    assert KEY not in everything_stored(site)


def test_no_token_or_participant_s_secret_is_stored_or_logged(site, study, bob):
    link = study.campaign.post(f"participants/{study.ids['participant']}/link/")["link"]
    made = study.browser.post(f"{API}tokens/").json()["token"]
    secrets = [token_of(site.api), token_of(bob), made, study.person.token, link.partition("=")[2], "their secret"]
    stored = everything_stored(site)
    assert "zebra-keeper" in stored and "zebra-keeper" not in site.log.read_text()
    assert [secret for secret in secrets if secret in stored] == []


@pytest.mark.one_mode
def test_ten_wrong_passwords_lock_that_name_from_that_address(site):
    def sign_in(password, address="192.0.2.1"):
        form = {"username": "fay", "password": password}
        return with_csrf_token(client_of(site)).post("/sign-in/", data=form, headers={"X-Forwarded-For": address})

    assert (
        signed_in(site, "fay")
        .post("/account/", data={"new_password1": PASSWORD, "new_password2": PASSWORD})
        .is_redirect
    )
    assert [sign_in("nearly the right one").status_code for _ in range(10)] == [200] * 9 + [429]
    assert sign_in(PASSWORD).status_code == 429
    assert sign_in(PASSWORD, "192.0.2.2").headers["location"] == "/"
    stored = everything_stored(site)
    assert PASSWORD not in stored and "nearly the right one" not in stored


@pytest.mark.one_mode
def test_the_demo_sets_no_password_and_shares_no_secret_with_another_site(site, own_site):
    own_site.env |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(own_site.folder / "no-models")}
    own_site.start("demo").kill()
    rows = json.loads(own_site.run("dumpdata", "auth.User", "webapp.ApiToken"))
    assert [(row["model"], row["fields"]["password"][0]) for row in rows] == [("auth.user", "!")]  # Django's unusable
    own, other = (each.folder / "home" / "secret.key" for each in (own_site, site))
    assert own.read_text() != other.read_text() and len(own.read_text()) >= 50
    assert (own.stat().st_mode & 0o777, own.parent.stat().st_mode & 0o777) == (0o600, 0o700)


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


@pytest.mark.one_mode
def test_the_openapi_description_is_valid_and_covers_every_call(site):
    site.run("spectacular", "--validate", "--fail-on-warn")
    paths = site.http.get("/api/v1/schema/?format=json").json()["paths"]
    routed = {
        (method, re.sub(r"<\w+:(\w+)>", r"{\1}", route)) for method, route in routes() if route.startswith("/api/v1/")
    }
    described = {(method, path) for path, methods in paths.items() for method in methods}
    assert routed - described == {("get", "/api/v1/schema/"), ("get", "/api/v1/docs/")}
