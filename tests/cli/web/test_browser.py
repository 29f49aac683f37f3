"""The page in Chromium. Any script error, breach of the policy or foreign request fails a test."""

import re
import shutil

import pytest

from evlog.cli.app.workspace import Workspace
from evlog.cli.demo import history

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def go(page, path):
    """Open a path, or a page's link, below the secret prefix of the server's address."""
    page.goto("./" + path.lstrip("./"))


@pytest.fixture
def visit(browser):
    """Open the printed address in a new profile, then go to a path."""
    contexts, faults = [], []

    def open_page(ui, path="/", **options):
        def check_request(request):
            if not request.url.startswith(ui.origin) or "loaded" in request.url:
                faults.append(request.url)

        def check_message(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        contexts.append(browser.new_context(base_url=ui.origin + ui.base, **options))
        page = contexts[-1].new_page()
        page.on("request", check_request)
        page.on("console", check_message)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(ui.address)
        if path != "/":
            go(page, path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def test_new_events_are_offered_and_move_nothing(ui, visit, remember, session):
    page = visit(ui)
    assert "token" not in page.url and "project=" in page.url
    page.evaluate("window.sameDocument = true")
    remember("Keep carts in Postgres")
    expect(page.locator("#briefing")).to_contain_text("Keep carts in Postgres")
    page.locator("#decided").get_by_role("checkbox").check()
    session().prompt("Why do the webhooks arrive twice?")
    expect(page.locator("#newer")).to_be_visible()
    expect(page.locator("#latest")).not_to_contain_text("arrive twice")
    page.keyboard.press("n")
    expect(page.locator("#latest")).to_contain_text("arrive twice")
    expect(page.locator("#decided").get_by_role("checkbox")).to_be_checked()
    assert page.evaluate("window.sameDocument")


def test_a_purged_text_leaves_an_open_page_even_while_it_is_edited(ui, visit, remember, evlog):
    name = remember("The Xylophone contract")
    page = visit(ui, f"/memories/{name}")
    page.keyboard.press("e")
    evlog("purge", name, "--yes")
    expect(page.locator("h1")).to_have_text("Nothing is here")
    assert "Xylophone" not in page.content()


def test_a_bookmark_of_an_earlier_run_works_once_the_address_was_opened(ui, visit, remember):
    name = remember("مرحبا بالعالم, says 2**10")
    page = visit(ui)
    page.goto(f"{ui.origin}/~0123456789abcdef/memories/{name}")
    expect(page.locator("h1")).to_contain_text("2**10")
    expect(page.locator("h1")).to_have_css("direction", "rtl")


def test_the_inbox_is_emptied_by_keyboard_however_fast(ui, visit, session, evlog):
    for text in (
        "Mail blocks checkout",
        "Orders need an index",
        "Fonts lag",
        "VAT rounds up",
    ):
        session().say("What did you find?", f"This.\nNoted (lesson): {text}.")
    page = visit(ui, "/review")
    for key in "jada":
        page.keyboard.press(key)
    expect(page.locator(".question")).to_have_count(1)
    page.keyboard.press("e")
    page.get_by_label("Text, in Markdown").fill("Mail is queued")
    page.keyboard.press("Control+Enter")
    expect(page.locator("main")).to_contain_text("Nothing is left to review")
    left = [memory["text"] for memory in evlog("list", "--type", "lesson", "--json").json]
    assert left == ["VAT rounds up.", "Orders need an index.", "Mail is queued"]


def test_the_handoff_is_copied(ui, visit, session, evlog):
    work = session()
    work.prompt("Add a cache for the totals of the cart")
    work.edit("cart.py")
    page = visit(ui, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the handoff").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").strip() == evlog("handoff").out.strip()


def test_search_follows_the_typing_and_can_be_bookmarked(ui, visit, remember):
    remember("Webhooks must be idempotent", "lesson")
    remember("Answer webhooks within five seconds")
    remember("Keep carts in Postgres")
    page = visit(ui)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("webh")
    expect(page.locator(".row")).to_have_count(2)
    page.get_by_label("Type").select_option("lesson")
    expect(page.locator(".row")).to_have_count(1)
    page.goto(page.url)
    expect(page.get_by_role("searchbox")).to_have_value("webh")
    expect(page.locator(".row")).to_contain_text("idempotent")


def test_several_are_forgotten_and_brought_back_by_keyboard(ui, visit, remember):
    for text in ("Keep carts in Postgres", "Ship on Mondays", "Round VAT once"):
        remember(text)
    page = visit(ui, "/search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    for key in ("ArrowDown", "x", "j", "x"):
        page.keyboard.press(key)
    expect(page.locator("#selection")).to_contain_text("2 selected")
    page.keyboard.press("d")
    expect(page.locator("#notice")).to_contain_text("Forgot 2 memories")
    expect(page.locator(".row")).to_contain_text("Postgres")
    page.keyboard.press("u")
    expect(page.locator(".row")).to_have_count(3)
    page.get_by_role("checkbox", name="Mondays").check()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Ship on Mondays")
    expect(page.locator("main")).not_to_contain_text("inned")


def test_a_refused_edit_keeps_the_editor_open(ui, visit, remember):
    name = remember("Keep carts in Redis")
    page = visit(ui, f"/memories/{name}")
    page.keyboard.press("e")
    page.get_by_label("Text, in Markdown").fill(" ")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#edit")).to_contain_text("the text is empty")
    page.get_by_label("Text, in Markdown").fill("Keep carts in `Postgres`")
    page.keyboard.press("Control+Enter")
    expect(page.locator("h1 code")).to_have_text("Postgres")
    page.locator("#history").get_by_role("button", name="Undo").click()
    expect(page.locator("h1")).to_have_text("Keep carts in Redis")


def test_a_finding_is_mended_with_one_click_even_without_script(ui, visit, remember):
    old = remember("Hold reserved stock for 15 minutes at checkout")
    remember("Hold reserved stock for 30 minutes at checkout")
    page = visit(ui, "/review", java_script_enabled=False)
    page.get_by_role("button", name="Keep only this").last.click()
    expect(page.locator("#notice")).to_contain_text("Superseded 1 memory")
    assert Workspace().find(old).status == "superseded"


def test_remembered_text_stays_text(ui, visit, remember, session, hostile):
    name = remember(f"{hostile}\n\n{hostile}")
    work = session()
    work.say(hostile, f"{hostile}\n\nNoted (lesson): {hostile}")
    page = visit(ui)
    paths = ["/", "/search?q=beacon", "/prompt?q=beacon+script", "/review", "/sessions"]
    for path in (*paths, f"/sessions/{work.id}", f"/memories/{name}"):
        go(page, path)
        expect(page.locator("main")).to_contain_text(re.compile("[<‹]script"))
        active = "main :is(script, img, [onerror], [onload], [href^=javascript], [href^='/do/'])"
        assert page.locator(active).count() == 0 and "1337" not in page.inner_text("main")


def test_every_page_fits_a_narrow_dark_window(serve, visit, tmp_path):
    ui = serve(*history.fill(str(tmp_path)))
    page = visit(ui, viewport={"width": 360, "height": 700}, color_scheme="dark")
    paths = ["/", "/search?q=carts", "/prompt?q=carts+in+Postgres", "/review"]
    paths += ["/projects", "/sessions", page.get_attribute("#decided .title", "href")]
    paths.append(re.search(r'href="\.(/sessions/[^"]+)', ui.get("/sessions"))[1])
    for path in paths:
        go(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 22, 23)")
