from playwright.sync_api import expect

from tests.browser.steps import check_accessible
from tests.running_site import Campaign, new_slug

TABLE = "Pilot\nPrompt;Response;WorkerId;<b>Q1</b>;HITId\nHi;<i>Yo</i>;007;yes;h1\nHi;<i>Yo</i>;w2;no;h2\n"


def test_a_table_with_other_names_is_mapped_previewed_and_imported(site, page):
    campaign = Campaign(site, new_slug())
    page.goto(site.run("signin", "ada").strip())
    page.goto(f"{site.url}/new/?from=labels")
    page.get_by_label("Slug").fill(campaign.slug)
    page.get_by_label("Files").set_input_files(site.write("theirs.csv", TABLE))
    expect(page.get_by_role("alert")).to_contain_text("line 2: a label table's header needs")
    page.get_by_role("button", name="Use these").click()
    page.get_by_label("<b>Q1</b>").select_option(label="sensible")
    page.get_by_label("HITId").select_option(label="not read")
    page.get_by_label("Bot's name").fill("smol")
    expect(page.locator("#reading dd")).to_have_text(["1", "1", "2", "2"])
    expect(page.locator("#reading tbody tr").first).to_contain_text("Hi<i>Yo</i>007sensible: yes")
    check_accessible(page)
    page.route("**/report/", lambda route: route.fulfill(body=""))  # slow to draw, and tested elsewhere
    page.get_by_role("button", name="Import", exact=True).click()
    page.wait_for_url("**/report/")
    assert [(row["bot"], row["rater"], row["sensible"], row.get("HITId")) for row in campaign.labels()] == [
        ("smol", "007", "1", None),
        ("smol", "w2", "0", None),
    ]
