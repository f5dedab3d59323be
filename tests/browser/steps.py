from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def check_accessible(page):
    """No axe-core violation and no sideways scrolling: on a phone in the dark, and on a desktop in the light."""
    for width, scheme in ((360, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 760})
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page).response["violations"]
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def begin(page, link):
    page.goto(link)
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Continue").click()


def answer(page, keys, seconds=20):
    expect(page.locator("#question")).to_be_visible(timeout=seconds * 1000)
    with page.expect_response("**/labels/") as response:
        page.keyboard.type(keys)
    response.value.finished()
    page.wait_for_function("() => !Object.values(localStorage).some((saved) => JSON.parse(saved).unsent)")


def say(page, text):
    expect(page.locator("#send")).to_be_enabled()
    expect(page.locator("#message")).to_be_focused()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
