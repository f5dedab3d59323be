"""The ways to spend less and the further protocols, from the researcher's form to the participant's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import answer, begin, check_accessible, say
from tests.running_site import GENERIC, Campaign, contexts, eventually, new_slug, recorded


@pytest.fixture(scope="module")
def cookies(browser, site):
    with browser.new_context() as context:
        context.new_page().goto(site.run("signin", "ada").strip())
        return context.cookies()


@pytest.fixture
def page(page, cookies):
    page.context.add_cookies(cookies)
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, name):
    return page.locator(f'[name="{name}"]:enabled')


def fill_in(page, site, mode, kinds=(), **files):
    """The form for a new campaign, which may be open already, up to its button."""
    if "/new/" not in page.url:
        page.goto(f"{site.url}/new/")
    campaign = Campaign(site, new_slug())
    field(page, "slug").fill(campaign.slug)
    page.locator(f"[data-mode={mode}]").check()
    for number, kind in enumerate(kinds):
        if number:
            press(page, "Add a bot")
        page.locator("#bots .entry").last.get_by_label("Bot's name").fill(kind)
        page.locator("#bots .entry").last.get_by_label("Kind").select_option(kind)
    for name, content in files.items():
        field(page, name).set_input_files(site.write(f"{campaign.slug}.jsonl", content))
    for check in field(page, "onboarding").all() + field(page, "gold").all():
        check.uncheck()
    return campaign


def create_and_open(page, campaign):
    press(page, "Create campaign")
    press(page, "Open")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    eventually(lambda: not any(bot["replies"]["pending"] for bot in generating(campaign)))


def generating(campaign):
    return [bot for bot in campaign.get("progress/")["bots"] if bot["kind"] != "human"]


def test_two_whole_chats_are_compared_and_the_report_has_win_rates(site, page):
    campaign = fill_in(page, site, "chat-pairs", conversations=recorded(2, ["alpha", "beta"], turns=2))
    create_and_open(page, campaign)
    begin(page, campaign.link)
    expect(page.locator("#left .bubble")).to_have_count(4)
    check_accessible(page)
    for _ in range(2):
        answer(page, "1" if "Reply 0" in page.locator("#left").inner_text() else "3")
    page.goto(f"{site.url}/campaigns/{campaign.slug}/report/")
    expect(page.get_by_role("row", name=re.compile(r"alpha.*beta.*100\.0%")).first).to_be_visible()


def test_a_participant_writes_a_reply_and_another_compares_it_with_a_bot_s(site, page):
    campaign = fill_in(page, site, "pairs", ["human", "generic"], contexts=contexts(1))
    create_and_open(page, campaign)
    page.goto(f"{campaign.link}?participant=writer")
    expect(page.get_by_text("You may also be asked to write")).to_be_visible()
    begin(page, page.url)
    expect(page.get_by_text("Write the next reply")).to_be_visible()
    check_accessible(page)
    say(page, "<b>Mine</b>")
    expect(page.locator("#notice, #done").locator("visible=true")).to_be_visible()

    begin(page, f"{campaign.link}?participant=judge")
    expect(page.locator("#sides")).to_contain_text("<b>Mine</b>")
    check_accessible(page)
    answer(page, "2")
    press(page, "Change my last answer")
    expect(page.get_by_text(re.compile("Your last answer was.*About the same"))).to_be_visible()


def test_two_participants_chat_and_outsiders_give_a_second_opinion(site, page):
    campaign = fill_in(page, site, "chat", ["human"])
    for name in ("bot_turns.min", "bot_turns.max", "conversations_per_participant"):
        field(page, name).fill("1")
    create_and_open(page, campaign)
    begin(page, campaign.link)
    expect(page.get_by_text("you will answer another participant")).to_be_visible()
    partner = campaign.join()
    partner.write("How are you?")
    expect(page.get_by_role("log")).to_contain_text("How are you?")
    say(page, "Well, thanks.")
    assert partner.wait()["turns"][-1]["text"] == "Well, thanks."
    partner.label()
    expect(page.get_by_text("You have finished")).to_be_visible()

    page.goto(f"{site.url}/campaigns/{campaign.slug}/settings/")
    check_accessible(page)
    press(page, "Ask for a second opinion")
    expect(page.get_by_text("Second opinion", exact=True).and_(page.locator(".chip"))).to_be_visible()
    second = fill_in(page, site, "second-opinion")
    field(page, "second_opinion_of").select_option(campaign.slug)
    create_and_open(page, second)
    assert second.join().label_all() == ["Well, thanks."]


def test_a_bot_is_added_to_a_finished_campaign_and_the_new_one_closes_itself(site, page):
    old = site.campaign(bots=[GENERIC | {"name": "old"}], contexts=contexts(3), raters=1)
    old.wait_for_replies()
    old.join().label_all()
    page.goto(f"{site.url}/campaigns/{old.slug}/settings/")
    page.get_by_role("link", name="Add a bot").click()
    new = fill_in(page, site, "contexts", ["generic"])
    field(page, "recheck").fill("2")
    field(page, "stop_when_settled").check()
    field(page, "stop_early.labels").fill("5")
    create_and_open(page, new)
    assert len(new.join().label_all()) == 5
    eventually(lambda: new.get()["stopped_by"] == "labels")
    expect(page.get_by_text("closed itself, because it reached its limit on labels")).to_be_visible()
    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.get_by_role("row", name=f"old ({old.slug})").first).to_be_visible()
    expect(page.get_by_role("heading", name="Is the new crowd stricter?")).to_be_visible()
