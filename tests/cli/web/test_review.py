import re
from html.parser import HTMLParser

from play import git
from stub_model import StubModel, answer, finding

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace


class Forms(HTMLParser):
    """Each button of a page that makes a change: its label, action and fields."""

    def __init__(self, page):
        super().__init__()
        self.buttons, self.form = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        if tag == "form":
            self.form = (values["action"][3:], {}) if values.get("class") == "action" else None
        elif tag == "input" and self.form:
            self.form[1].setdefault(values["name"], []).append(values["value"])

    def handle_data(self, data):
        if self.form and data.strip():
            self.buttons.append((data.strip(), *self.form))
            self.form = None


def click(ui, label, number=0):
    _, action, fields = [b for b in Forms(ui.get("/review")).buttons if b[0] == label][number]
    return ui.do(action, **fields)


def is_empty(ui):
    return "Nothing is left to review" in ui.get("/review")


def status(name):
    return Workspace().find(name, forgotten=True).status


def noted(evlog, session, line):
    session().say("How should the shop do this?", f"Like so.\n\nNoted {line}")
    return evlog("list", "--type", line[1:].partition(")")[0], "--json").json[0]["id"]


def test_a_kept_note_stays_out_of_the_inbox_until_that_is_undone(ui, remember, session, evlog):
    remember("Keep carts in Postgres")
    noted(evlog, session, "(lesson): Orders need an index on the date.")
    page = ui.get("/review")
    assert "need an index" in page and "Postgres" not in page
    change = click(ui, "Keep")
    evlog("replay")
    assert is_empty(ui)
    ui.do("undo", change=change)
    assert not is_empty(ui)


def test_a_pair_is_settled_either_way_or_kept_whole(ui, remember, evlog):
    old, new = (remember(f"Hold reserved stock for {n} minutes at checkout") for n in (15, 30))
    for number, expected in enumerate([("active", "superseded"), ("superseded", "active")]):
        change = click(ui, "Keep only this", number)
        assert (status(old), status(new)) == expected and is_empty(ui)
        ui.do("undo", change=change)
    click(ui, "Keep both")
    assert is_empty(ui) and "Nothing to mend" in evlog("lint").out


def test_what_the_agent_retired_is_agreed_to_or_brought_back(ui, session, evlog):
    old = noted(evlog, session, "(decision): Thumbnails are made on upload.")
    click(ui, "Keep")
    session().say("We dropped the thumbnails", f"Noted (over): {old[:8]}")
    assert status(old) == "superseded" and "The agent retired this" in ui.get("/review")
    assert re.search(r"(?s)Retired by the agent.*We dropped", ui.get(f"/memories/{old}"))
    change = click(ui, "Bring it back")
    assert status(old) == "active" and is_empty(ui)
    ui.do("undo", change=change)
    click(ui, "Agree")
    assert status(old) == "superseded" and is_empty(ui)


def test_what_an_agents_tools_retired_or_guarded_is_asked_about(
    ui, remember, evlog, session, monkeypatch
):
    gone, old = remember("Ship on Mondays"), remember("Mail goes out nightly")
    wish = remember("Never run terraform", "preference", "--local")
    session().prompt("We ship daily now, and mail at once")
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        evlog("forget", gone)
        remember("Send each letter at once", "decision", "--supersedes", old)
        evlog("guard", wish, "--command", "terraform *")
    page = ui.get("/review")
    assert "forgot this" in page and "retired this" in page and "terraform *" in page
    for label in ("Lift the guards", "Bring it back", "Agree"):
        click(ui, label)
    assert is_empty(ui) and not Workspace().find(wish).guards
    assert (status(gone), status(old)) == ("active", "superseded")


def test_a_note_whose_code_is_gone_is_listed_until_it_is_kept(ui, remember, evlog, repo):
    (repo / "cart.py").write_text("def apply_discount(): pass\n")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add discounts")
    name = remember("Prices go through `apply_discount` before tax")
    evlog("update")
    (repo / "cart.py").write_text("def total(): pass\n")
    git(repo, "commit", "-qam", "Drop discounts")
    assert "no longer in the code: apply_discount" in evlog("lint").out
    assert evlog("show", name, "--json").json["gone"] == ["apply_discount"]
    for words in (("show", name), ("list",), ("recall", "prices before tax")):
        assert "`apply_discount` is no longer in the code" in evlog(*words).out
    (batch,) = evlog("recall", "--batch", stdin='{"query": "prices before tax"}').lines
    assert batch[0]["gone"] == ["apply_discount"]
    for page in (f"/memories/{name}", "/search", "/review"):
        assert "<code>apply_discount</code> is no longer in the code" in ui.get(page)
    click(ui, "Keep")
    assert is_empty(ui)


def test_the_distillers_findings_are_reviewed(ui, session, evlog, home, tmp_path):
    stub = StubModel(tmp_path / "stub")
    configure.change(home, ("distill", "command"), stub.command)
    configure.change(home, ("distill", "enabled"), True)
    session().say("Should prices be floats or cents?", "Cents: float totals drift.")
    stub.will(answer(finding("Prices are stored as integer cents.")))
    evlog("distill")
    page = ui.get("/review")
    assert "integer cents" in page and "inferred by the distiller" in page
    click(ui, "Forget")
    assert is_empty(ui)


def test_the_inbox_is_not_called_empty_while_an_import_is_being_read(ui, remember, home, session):
    remember("Keep carts in Postgres")
    with home.lock("view-graph", 0):
        session().reply("Noted (lesson): Orders need an index.")
        assert "The review is not ready" in ui.get("/review")


def test_a_note_that_an_agent_rewrote_is_in_the_inbox_again(ui, session, evlog, monkeypatch):
    name = noted(evlog, session, "(decision): Carts expire after a day.")
    click(ui, "Keep")
    with monkeypatch.context() as shell:
        shell.setenv("CLAUDECODE", "1")
        evlog("edit", name, "--text", "Carts never expire")
    assert "never expire" in ui.get("/review")


def test_an_edit_at_the_terminal_is_checked_too(ui, remember, evlog):
    remember("Hold reserved stock for 15 minutes at checkout")
    other = remember("Thumbnails are made on upload")
    assert is_empty(ui)
    evlog("edit", other, "--text", "Hold reserved stock for 30 minutes at checkout")
    assert not is_empty(ui)
