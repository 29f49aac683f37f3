// The server renders every page. This script only swaps in newer renderings, and adds the keys.
"use strict";

const POLL_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 140;
const STOPPED = "evlog does not answer. Run `evlog ui` again, and open the address that it prints.";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const selected = () => all('[form="selection"]:checked');

let latestRequest = 0; // Only the answer to the latest request is shown.
let changing = false;
let stopped = false;

async function load(address, options) {
  const response = await fetch(address, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page };
}

// Keeps the token and the last change out of bookmarks.
function setAddress(address) {
  const url = new URL(address, location.href);
  url.searchParams.delete("token");
  url.searchParams.delete("change");
  history.replaceState(null, "", url);
}

// Shows a newer rendering. The search form, open folds, the selection and the focus stay.
function show(page) {
  const part = one("#results") && one("#results", page) ? "#results" : "#page";
  const stops = () => all("a[href], button, summary, input:not([type=hidden])", one(part));
  const focused = describe(document.activeElement);
  const place = stops().indexOf(document.activeElement);
  const folds = all("details[id]").map((fold) => [fold.id, fold.open]);
  const ticked = new Set(selected().map((box) => box.value));
  const version = one("#page", page).dataset.version;

  document.title = page.title;
  one(part).replaceWith(one(part, page));
  if (version !== undefined) one("#page").dataset.version = version;
  for (const [id, open] of folds) document.getElementById(id)?.toggleAttribute("open", open);
  for (const box of all('[form="selection"]')) box.checked = ticked.has(box.value);
  if (place >= 0) {
    const now = stops();
    const same = now.find((stop) => describe(stop) === focused);
    (same ?? now[Math.min(place, now.length - 1)])?.focus({ preventScroll: true });
  }
  countSelected();
}

// Names a control, so that it can be found again after rows have come or gone.
function describe(control) {
  const row = control.closest(".row, .finding")?.querySelector(".title")?.getAttribute("href");
  const section = control.closest("[id]")?.getAttribute("id");
  return [section, row, control.tagName, control.textContent].join(" ");
}

function countSelected() {
  const output = one("#selection output");
  if (output) output.value = `${new Set(selected().map((box) => box.value)).size} selected`;
}

function complain(message) {
  const inDialog = one("dialog[open] .problem");
  if (inDialog) {
    inDialog.textContent = message;
    return;
  }
  const toast = Object.assign(document.createElement("div"), { className: "toast failed" });
  const text = Object.assign(document.createElement("span"), { textContent: message });
  const close = Object.assign(document.createElement("button"), {
    className: "plain",
    textContent: "×",
    ariaLabel: "Dismiss",
  });
  close.dataset.dismiss = "";
  toast.append(text, close);
  one("#notice").replaceChildren(toast);
}

async function search(form) {
  const fields = [...new FormData(form)].filter(([, value]) => value);
  const address = `${form.getAttribute("action")}?${new URLSearchParams(fields)}`;
  const request = ++latestRequest;
  try {
    const { response, page } = await load(address);
    if (request !== latestRequest) return;
    if (!response.ok) return complain(one("#advice", page)?.textContent ?? response.statusText);
    setAddress(address);
    show(page);
  } catch {
    complain(STOPPED);
  }
}

async function change(form, button) {
  if (changing) return;
  changing = true;
  document.body.ariaBusy = "true";
  latestRequest++;
  const body = new URLSearchParams(new FormData(form));
  body.set("back", location.pathname + location.search);
  try {
    const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const { response, page } = await load(action, { method: "POST", body });
    if (!response.redirected) return complain(one("#advice", page).textContent);
    one("#selection")?.reset();
    one("#notice").replaceChildren(...one("#notice", page).children);
    show(page);
  } catch {
    complain(STOPPED);
  } finally {
    changing = false;
    document.body.ariaBusy = "false";
  }
}

// A page is not replaced under someone who is writing in it, or selecting its text.
function isInUse() {
  const choosing = all("main select[required]").some(
    (list) => list.value || list === document.activeElement,
  );
  return changing || choosing || one("dialog[open]") || !getSelection().isCollapsed;
}

async function follow() {
  const shown = one("#page").dataset.version;
  try {
    if (shown === undefined || document.hidden || isInUse()) return;
    const answer = await fetch("/version");
    if (answer.status === 403) throw new Error("The server has another token.");
    if (stopped) one("#notice").replaceChildren();
    stopped = false;
    const version = await answer.text();
    if (!answer.ok || !version || version === shown) return;
    const request = latestRequest;
    const { page } = await load(location.href);
    if (request === latestRequest && !isInUse()) show(page);
  } catch {
    if (!stopped) complain(STOPPED);
    stopped = true;
  } finally {
    setTimeout(follow, POLL_MILLISECONDS);
  }
}

function moveFocus(step) {
  const rows = all("main .row, main .turn").filter((row) => one(".title", row));
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const next = rows[Math.max(0, Math.min(current + step, rows.length - 1))];
  if (next) one(".title", next).focus();
}

let previousKey = "";
function press(event) {
  const { key, target } = event;
  const afterG = previousKey === "g";
  previousKey = "";
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    const leaves = key === "Escape" || (key === "ArrowDown" && target.type === "search");
    if (!leaves) return;
    target.blur();
    if (key === "ArrowDown") moveFocus(1);
  } else if (key === "Escape") {
    one("#selection")?.reset();
    one("#switcher")?.removeAttribute("open");
  } else if (afterG) {
    all("[data-go]").find((link) => link.dataset.go === key)?.click();
  } else if (key === "g") {
    previousKey = key;
  } else if (key === "/") {
    if (one("#q")) one("#q").select();
    else one('[data-go="f"]')?.click();
  } else if (key === "j" || key === "k") {
    moveFocus(key === "j" ? 1 : -1);
  } else if (key === "x") {
    target.closest(".row")?.querySelector("[type=checkbox]")?.click();
  } else {
    const button = all("[data-key]").find((each) => each.dataset.key === key);
    if (!button) return;
    button.click();
  }
  event.preventDefault();
}

let typing;
document.addEventListener("input", ({ target }) => {
  countSelected();
  if (!target.form?.hasAttribute("data-live")) return;
  clearTimeout(typing);
  typing = setTimeout(() => search(target.form), TYPING_MILLISECONDS);
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (method === "dialog") return;
  event.preventDefault();
  if (method === "post") change(form, submitter);
  else search(form);
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.closest("[data-dismiss]")) one("#notice").replaceChildren();
  if (!target.closest("#switcher")) one("#switcher")?.removeAttribute("open");
});

document.addEventListener("keydown", press);
setAddress(location.href);
countSelected();
setTimeout(follow, POLL_MILLISECONDS);
