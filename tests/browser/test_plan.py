from playwright.sync_api import expect

from tests.browser.steps import check_accessible
from tests.running_site import Campaign, contexts, new_slug


def test_a_planned_design_becomes_the_campaign(site, page):
    campaign, panel = Campaign(site, new_slug()), page.locator("#plan")
    page.goto(site.run("signin", "ada").strip())
    page.get_by_role("link", name="New campaign").click()
    page.locator("[name=slug]").fill(campaign.slug)
    page.get_by_label("Bot's name").fill("plain")
    page.locator("#bots [name=kind]").select_option("generic")

    panel.get_by_label("Pool of people").fill("10")
    page.keyboard.press("Enter")
    expect(panel.locator(".banner")).to_contain_text("With a pool of 10, no number of labels is enough")
    panel.get_by_label("Pool of people").fill("some")
    page.keyboard.press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("pool: ")
    panel.get_by_label("Pool of people").clear()
    panel.get_by_role("button", name="Work out a plan").click()
    panel.get_by_role("button", name="Use this design: Live chats, stop early").click()
    chats = site.api.post("plan/", json={"difference": 5, "protocol": "chat"}).json()["designs"][1]["size"]
    expect(page.locator("[name=conversations_per_bot]")).to_have_value(str(chats))

    page.locator("[data-mode=contexts]").check()
    panel.get_by_role("row").filter(has_text="Recommended").filter(has_text="Mean vote").get_by_role("button").click()
    expect(panel.locator("figure polyline")).to_have_count(5)
    check_accessible(page)
    page.locator("[name=contexts]").set_input_files(site.write("planned.jsonl", contexts(2)))
    page.get_by_role("button", name="Create campaign").click()
    page.wait_for_url(f"**/campaigns/{campaign.slug}/")
    made, planned = campaign.get(), site.api.post("plan/", json={"difference": 5}).json()["designs"][4]["settings"]
    assert made["stop_early"]["decided"] is planned.pop("stop_early")["decided"] is True
    assert {name: made[name] for name in planned} == planned
