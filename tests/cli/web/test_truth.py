"""What the page says that an agent gets, or got, is what the hooks and the real client have."""

import html
import re
import time

import servers
from claude_rig import Turn
from client import converse
from play import files_holding, make_repo


def exact_texts(page):
    return [html.unescape(t) for t in re.findall(r"(?s)exact text</summary><pre>(.*?)</pre>", page)]


def test_a_tried_prompt_is_given_what_the_hook_gives_with_the_model(
    model, ui, remember, evlog, session, home
):
    remember("Invoices are rounded once, at the very end, to whole cents", "lesson")
    remember("The payment provider retries webhooks, so handlers must be idempotent", "lesson")
    remember("Thumbnails are made on upload")
    evlog("update", "vectors")
    prompt = "Stripe sends the same webhook twice and the payment handler charges again"
    page = ui.get("/prompt", q=prompt)  # No server runs yet.
    assert "Close in meaning" in page
    with servers.running() as server:
        deadline = time.monotonic() + 60
        while [session().prompt(prompt)] != exact_texts(page):  # It loads the model first.
            assert time.monotonic() < deadline and server.poll() is None
            time.sleep(0.5)


def test_a_session_shows_what_the_real_client_received(ui, remember, evlog, repo, home):
    evlog("init", "--yes")
    name = remember("Carts are kept in the Xylophone cluster")
    requests, _ = converse(repo, [Turn("They are.")], "Hello there, how are things")
    evlog("edit", name, "--text", "Carts are kept in Postgres")
    path = re.search(r'href="\.(/sessions/[^"]+)', ui.get("/sessions"))[1]
    (told,) = exact_texts(ui.get(path))
    assert "Xylophone" in told and told in requests[0].text
    evlog("purge", name, "--yes")
    assert "Xylophone" not in ui.get(path) and not files_holding(home.path, "Xylophone")


def test_each_project_has_its_own_briefing_after_a_split(ui, remember, session, tmp_path):
    other = make_repo(tmp_path / "store-front")
    remember("Keep carts in Postgres")
    lazy = remember("Load images lazily", "decision", "--project", str(other))
    ui.do("merge", source=str(other), into="shop")
    ui.do("supersede", id=lazy, text="Load images eagerly", project="shop")
    ui.do("split", source=str(other))
    for folder, name, own, foreign in (
        (tmp_path / "shop", "shop", "Postgres", "images"),
        (other, "store-front", "eagerly", "Postgres"),
    ):
        (shown,) = exact_texts(ui.get("/", project=name))
        assert own in shown and foreign not in shown and "lazily" not in shown
        assert shown in session(folder).start()


def test_an_edited_plan_is_told_as_edited(ui, session, evlog):
    work = session()
    work.prompt("Plan how to make the cart faster")
    plan = "# Faster carts\n\n## Approach\n\nCache each cart's total in Redis."
    work.tool("ExitPlanMode", {"plan": plan}, {"plan": plan})
    work.reply("I will start.")
    (name,) = [m["id"] for m in evlog("list", "--json").json if m["source"] == "plan"]
    ui.do("edit", id=name, text=plan.replace("Redis", "Postgres"))
    (shown,) = exact_texts(ui.get("/"))
    assert "Postgres" in shown and "Redis" not in shown


def test_the_overview_gives_wishes_with_guards_and_a_stop_is_on_both_pages(
    ui, remember, evlog, session
):
    wish = remember("Never apply from a laptop", "preference")
    evlog("guard", wish, "--command", "terraform apply*")
    work = session()
    work.start()
    work.prompt("Roll out the new bucket")
    work.send("PreToolUse", tool_name="Bash", tool_input={"command": "terraform apply -auto"})
    wishes = ui.get("/").partition('id="wishes"')[2].partition("</section>")[0]
    assert "terraform apply*" in wishes and 'class="why"' in wishes
    for text in (ui.get(f"/sessions/{work.id}"), ui.get(f"/memories/{wish}")):
        assert "terraform apply -auto" in text
    for words in (("why",), ("show", wish)):
        assert "terraform apply -auto" in evlog(*words).out


def test_a_tried_prompt_holds_the_question_on_older_notes(ui, session):
    for text in ("Fares are cached for an hour.", "Fares are never cached."):
        (work := session()).say("Change the fares", f"Noted (decision): {text}")
        work.end(), work.work()
    (shown,) = exact_texts(ui.get("/prompt", q="ok"))
    (work := session()).start()
    assert "Older notes" in shown and shown == work.prompt("ok")
