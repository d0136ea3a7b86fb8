// Every page works without this script. It adds keys, marks without a reload, and shows new items as they arrive.
// It draws nothing itself: after each change it fetches the page again, and puts its #screen in place.
"use strict";

const POLL_MS = 3000;
// Times and coverage change with no new event, so the page is also fetched this often.
const REFRESH_MS = 60000;
const TOAST_MS = 10000;

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = () => all(".items > li");
const currentRow = () => one(".items > li.current");
const ticked = () => all(".items [name=id]:checked");

// Steps run one after another, so that quick key presses each act on the page that the last one left.
let queue = Promise.resolve();
let pendingStep = null;
const inTurn = (step) => {
  queue = queue.then(step).catch((error) => announce(error.message, true));
};

let hideMessage;
function announce(text, isFailure = false) {
  const announcer = one("#announcer");
  announcer.textContent = text;
  announcer.classList.toggle("failed", isFailure);
  clearTimeout(hideMessage);
  hideMessage = setTimeout(() => {
    announcer.classList.remove("failed");
    one(".toast")?.setAttribute("hidden", "");
  }, TOAST_MS);
}

function showLocalTimes() {
  const now = new Date();
  for (const time of all("time[data-local]")) {
    const moment = new Date(time.dateTime);
    const day = moment.toDateString() === now.toDateString() ? {} : { day: "numeric", month: "short" };
    const year = moment.getFullYear() === now.getFullYear() ? {} : { year: "numeric" };
    time.title ||= time.textContent;
    time.textContent = moment.toLocaleString([], { hour: "2-digit", minute: "2-digit", ...day, ...year });
  }
}

function makeCurrent(row, { focus = true } = {}) {
  currentRow()?.classList.remove("current");
  row?.classList.add("current");
  if (row && focus) {
    one("h3 a", row).focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  }
}

// The ids of a row and of those that may stand in for it, best first, in case it leaves the list.
const nearest = (row) => (row ? [...rows().slice(rows().indexOf(row)), ...rows().reverse()].map(({ id }) => id) : []);
const firstPresent = (ids) => ids.map((id) => document.getElementById(id)).find(Boolean);

function countTicked() {
  const count = ticked().length;
  if (!one("#ticked")) return;
  one("#ticked").textContent = count ? `${count} ticked` : "";
  one(".bulk .merge")?.toggleAttribute("hidden", count < 2);
  one("#tick-all").checked = count > 0 && count === rows().length;
  one("#tick-all").indeterminate = count > 0 && count < rows().length;
}

async function fetchPage(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("Watchline cannot be reached, so nothing was changed. Is it still running?");
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.ok && one("#screen", page)) return page;
  const why = response.ok || response.status === 401 ? "You are signed out. Reload the page." : null;
  throw new Error(why ?? (one("main p", page) ?? page.body).textContent);
}

let shownAt = Date.now();
// Keeps what the person was doing: the current row, open sections, a note that is half written, and the focus.
function show(page, { keepToast = false, sent = null } = {}) {
  const [old, fresh] = [one("#screen"), one("#screen", page)];
  const candidates = nearest(currentRow());
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  for (const section of all("details[id][open]", old)) one(`#${section.id}`, fresh)?.setAttribute("open", "");
  if (one("#places.open", old)) one("#places", fresh).classList.add("open");
  if (keepToast && one(".toast", old)) fresh.append(one(".toast", old));
  if (one("#note-text", old) && one("#note-text", fresh) && !sent?.contains(one("#note-text", old))) {
    one("#note-text", fresh).value = one("#note-text", old).value;
  }
  old.replaceWith(fresh);
  document.title = page.title;
  shownAt = Date.now();
  const row = firstPresent(candidates);
  if (row) makeCurrent(row, { focus: Boolean(focused) });
  else if (focused?.id) document.getElementById(focused.id)?.focus();
  else if (focused?.dataset.key) one(`[data-key="${focused.dataset.key}"]`, fresh)?.focus({ preventScroll: true });
  showLocalTimes();
}

async function send(form, fields, action) {
  const page = await fetchPage(action, { method: "POST", body: new URLSearchParams(fields) });
  const restored = all(".items > li", page).find((row) => !document.getElementById(row.id));
  const isUndo = form.matches(".toast");
  show(page, { sent: form });
  if (isUndo && restored && currentRow()) makeCurrent(restored);
  announce(one(".toast span")?.textContent ?? (isUndo ? "Undone." : ""));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-live]")) return;
  event.preventDefault();
  const fields = new FormData(form, event.submitter);
  // `form.action` would be a field of that name, if the form had one.
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (pendingStep) pendingStep.push(send(form, fields, action));
  else inTurn(() => send(form, fields, action));
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") for (const box of all(".items [name=id]")) box.checked = target.checked;
  if (target.id === "keys-on") localStorage.keysOff = target.checked ? "" : "yes";
  countTicked();
});

document.addEventListener("click", (event) => {
  const { target } = event;
  for (const menu of all(".menu[open]")) if (!menu.contains(target) && !one("[role=alert]")) menu.open = false;
  if (target.closest(".places")) {
    event.preventDefault();
    one("#places").classList.toggle("open");
  }
  // For the Back button, when the browser has not kept the page.
  if (target.closest(".items h3 a") && currentRow()) history.replaceState({ rows: nearest(target.closest("li")) }, "");
  if (target.id === "show-new") inTurn(() => refresh({ always: true }).then(() => scrollTo(0, 0)));
});

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest(".items > li");
  if (row && target.matches(":focus-visible")) makeCurrent(row, { focus: false });
});

// The control for a key: that for the ticked rows, else the current row's, else the page's.
function controlFor(key) {
  const selector = `[data-key="${key}"]`;
  if ("ba".includes(key) && currentRow() && !ticked().length) one("[name=id]", currentRow())?.click();
  const places = [ticked().length && one(".bulk"), currentRow()].filter(Boolean);
  const inPlace = places.map((place) => one(selector, place)).find(Boolean);
  return inPlace ?? all(selector).find((control) => !control.closest(".items, .bulk"));
}

async function press(key) {
  if ("jk".includes(key) && rows().length) {
    const next = rows()[rows().indexOf(currentRow()) + (key === "j" ? 1 : -1)];
    if (next || !currentRow()) return makeCurrent(next ?? rows()[0]);
    key = key === "j" ? "n" : "p";
  }
  const control = controlFor(key);
  if (control?.matches("input[type=search], textarea")) return control.focus();
  // A click may submit a form, and the next key must wait for its answer.
  const started = (pendingStep = []);
  control?.click();
  pendingStep = null;
  if (control?.matches("summary")) one("button", control.parentElement)?.focus();
  await Promise.all(started);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") {
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      one("summary", menu).focus();
    }
    if (target.matches("input, textarea")) target.blur();
    return;
  }
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.id === "note-text") target.form.requestSubmit();
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select") || one("dialog[open]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "?") return one("#shortcuts").showModal();
  if (localStorage.keysOff || !/^[jkovumsexbacznp/]$/.test(key)) return;
  event.preventDefault();
  // What is typed next must land in the field, so these do not wait their turn.
  if (key === "/" || key === "c") press(key);
  else inTurn(() => press(key));
});

async function refresh({ always = false } = {}) {
  // A list by interest names its order there, so that no row moves while the person works through it.
  const url = new URL(one("#marks").dataset.address ?? "", location.href);
  url.searchParams.delete("did");
  const page = await fetchPage(url);
  // Rows must not move under a pointer that is about to click, nor under a choice that is half made.
  const isBusy = ticked().length || one(".menu[open]") || (matchMedia("(hover: hover)").matches && one(".items:hover"));
  if (always || !isBusy) return show(page, { keepToast: true });
  one("#show-new").hidden = all(".items > li", page).every((row) => document.getElementById(row.id));
}

async function poll() {
  try {
    if (!document.hidden) {
      const position = await (await fetch("/position")).text();
      if (position !== one("#marks").dataset.position || Date.now() - shownAt > REFRESH_MS) {
        await (queue = queue.then(refresh).catch(() => {}));
      }
    }
  } catch {
    // The server is restarting. The next poll finds it again.
  }
  setTimeout(poll, POLL_MS);
}

showLocalTimes();
one("#keys-on").checked = !localStorage.keysOff;
if (history.state?.rows) makeCurrent(firstPresent(history.state.rows));
else if (location.hash.startsWith("#item-")) makeCurrent(document.getElementById(location.hash.slice(1)));
if (one("#marks[data-position]")) setTimeout(poll, POLL_MS);
if (one("#marks[data-unread]")) {
  // Opening an item reads it. A GET must change nothing, so the page says so itself.
  const fields = new FormData(one("#marks"));
  fields.set("do", "mark=read&quietly=1");
  const body = new URLSearchParams(fields);
  inTurn(async () => show(await fetchPage("/mark", { method: "POST", body, keepalive: true })));
}
addEventListener("pageshow", (event) => {
  const isBack = event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (isBack && one("#marks[data-position]")) inTurn(() => refresh({ always: true }));
});

// On the page that mends sources: one choice for all the sure findings of a section.
for (const row of document.querySelectorAll("[data-choose-all]")) {
  row.hidden = false;
  row.addEventListener("click", ({ target }) => {
    for (const one of row.closest("section").querySelectorAll(`[data-sure] [value="${target.value}"]`)) one.checked = true;
  });
}
