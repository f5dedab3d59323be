from playwright.sync_api import expect

from tests.openai_server import Answer
from tests.running_site import recorded
from tests.webapp.test_scoring import scored


def test_a_researcher_names_a_judge_and_its_answers_are_marked(site, page, bot_server):
    bot_server.default = Answer("Yes")
    campaign = site.campaign(conversations=recorded(2))
    page.goto(site.run("signin", "ada").strip())
    page.goto(report := f"{site.url}/campaigns/{campaign.slug}/report/")
    for label, value in {"model": "big", "URL": bot_server.url, "API key": "sk-of-the-judge"}.items():
        page.get_by_label(f"Judge's {label}").fill(value)
    page.get_by_role("button", name="Ask the judge").click()
    page.wait_for_url(f"**/{campaign.slug}/")
    scored(campaign)
    page.goto(report)
    expect(page.get_by_role("heading", name="The judge alone (model-labelled)")).to_be_visible()
    assert "It has a key" in page.content() and "sk-of-the-judge" not in page.content()
