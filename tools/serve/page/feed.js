// The page: what is chosen, the pages that are loaded for it, and the changes that arrive meanwhile.

import { follow, select, signIn } from "./api.js";
import * as chart from "./chart.js";
import * as panel from "./panel.js";
import * as rows from "./rows.js";
import { $, date } from "./show.js";

const PAGE = 40;
const DAY_MS = 86400000;
const TYPING_MS = 200;
const SEARCH_LAG_MS = 2500; // after which a search usually shows a change
const NEWS_KEPT_MS = 120000; // and after which it surely does
const NO_FILTERS = { q: "", preset: "", from: "", to: "", all: "" };
const INPUTS = ["org", "q", "from", "to"];

const address = new URLSearchParams(location.search);
const choice = Object.fromEntries(["org", ...Object.keys(NO_FILTERS)].map((name) => [name, address.get(name) ?? ""]));

// What the stream has said lately, which outranks a search: an id -> {operation, time}; null is removed.
const news = new Map();
let stream = null;
let view = null; // of one choice

function finish(text, label = "", action = null) {
  $("ending").textContent = text;
  Object.assign($("more"), { textContent: label, onclick: action, hidden: !action });
}

// The rows stay, and older ones follow. Text starts afresh, as its exact matches may all be older.
function older() {
  if (choice.q) return choose({ all: "true" });
  showChoice({ all: "true" });
  view.rest = { to: new Date(Date.parse(view.page.window_start) + DAY_MS).toISOString().slice(0, 10) };
  view.page.next_cursor = "";
  loadPage();
  loadChart();
}

function describeEnd({ next_cursor, window_start }) {
  if (next_cursor) finish("", "Show more", loadPage);
  else if (window_start) finish(`Nothing ${rows.count() ? "more" : "found"} since ${date(window_start)}.`, "Look further back", older);
  else finish(rows.count() ? "That is all." : "Nothing found.");
}

function putFound(operations, isNews) {
  for (const found of operations) {
    const { operation } = news.get(found.operation_id) ?? { operation: found };
    if (operation && !rows.has(found.operation_id)) rows.put(operation, isNews);
  }
}

async function loadPage() {
  const own = view;
  if (own.loading || own.page?.next_cursor === null) return;
  own.loading = true;
  try {
    const place = { ...own.rest, limit: PAGE, cursor: own.page?.next_cursor };
    const page = await select("operations", { ...choice, ...place }, own.signal);
    if (!own.page) {
      rows.clear();
      $("remark").textContent = page.close_spellings ? "No exact match. These are spelt much like it." : "";
    }
    own.page = page;
    putFound(page.operations, false);
    for (const { operation } of news.values()) if (operation && belongs(operation)) rows.put(operation);
    describeEnd(page);
    nearEnd.unobserve($("end")); // so that it reports again, if the end is still in sight
    nearEnd.observe($("end"));
  } catch (error) {
    if (own.signal.aborted) return;
    if (!own.page) rows.clear();
    const anew = () => signIn().then(() => choose({ org: choice.org }));
    const remedy = error.status === 403 ? ["Use another token", anew] : ["Try again", loadPage];
    finish(`The feed cannot be shown: ${error.message}.`, ...remedy);
  }
  own.loading = false;
  rows.draw();
  $("rows").ariaBusy = false;
}

const nearEnd = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && view.page && loadPage(), {
  rootMargin: "600px",
});

async function loadChart() {
  const { signal } = view;
  const found = await select("totals", { ...choice, by: "month", status: "posted" }, signal).catch(() => null);
  $("chart").hidden = !found && !signal.aborted;
  if (found) chart.show(found.totals);
}

const isFiltered = () => choice.q || choice.preset || choice.from || choice.to;

// Whether a new row's place is among those that are loaded. Only the server can judge a filter.
function belongs({ created_at }) {
  const { operations, next_cursor, window_start } = view.page;
  return !isFiltered() && created_at >= (next_cursor ? operations.at(-1).created_at : (window_start ?? ""));
}

// After changes, asks which rows have come to pass the filters, and which no longer do.
async function catchUp(own) {
  if (own.signal.aborted) return;
  const asked = performance.now();
  own.catchingUp = asked - own.changed < SEARCH_LAG_MS && setTimeout(catchUp, SEARCH_LAG_MS, own);
  loadChart();
  const page = isFiltered() && (await select("operations", { ...choice, limit: PAGE }, own.signal).catch(() => null));
  if (!page || !own.page || page.close_spellings) return;
  const found = new Set(page.operations.map(({ operation_id }) => operation_id));
  const last = page.next_cursor ? page.operations.at(-1).created_at : "";
  for (const [id, { operation, time }] of news)
    if (operation?.created_at > last && !found.has(id) && time <= asked - SEARCH_LAG_MS) rows.remove(id);
  putFound(page.operations, true);
  describeEnd(own.page);
  rows.draw();
}

function takeChange(id, operation) {
  const entry = { operation, time: performance.now() };
  news.set(id, entry);
  setTimeout(() => news.get(id) === entry && news.delete(id), NEWS_KEPT_MS);
  if (!operation) rows.remove(id);
  else if (rows.has(id) || (view.page && belongs(operation))) rows.put(operation, true);
  rows.drawSoon();
  panel.update(id, operation);
  if (view.page) describeEnd(view.page);
  view.changed = performance.now();
  view.catchingUp ||= setTimeout(catchUp, SEARCH_LAG_MS, view);
}

function showLive(state) {
  $("live").className = state;
  $("live").textContent = { on: "Live", away: "Reconnecting" }[state] ?? "";
}

function listen() {
  stream?.abort();
  stream = new AbortController();
  news.clear();
  showLive("");
  const on = {
    operation: (operation) => takeChange(operation.operation_id, operation),
    removal: ({ operation_id }) => takeChange(operation_id, null),
    ready: () => showLive("on"),
    away: () => showLive("away"),
    reload() {
      showLive("on");
      news.clear();
      setTimeout(load, SEARCH_LAG_MS);
    },
  };
  if (choice.org) follow(choice.org, on, stream.signal);
}

function load() {
  view?.controller.abort();
  const controller = new AbortController();
  view = { controller, signal: controller.signal, page: null };
  $("rows").ariaBusy = Boolean(choice.org);
  if (!choice.org) return finish("Enter an organization’s id above.");
  loadPage();
  loadChart();
}

function showChoice(changes) {
  Object.assign(choice, changes);
  history.replaceState(null, "", `?${new URLSearchParams(Object.entries(choice).filter(([, value]) => value))}`);
  for (const name of INPUTS) if (name in changes && $(name).value !== choice[name]) $(name).value = choice[name];
  for (const button of $("presets").children) button.ariaPressed = button.value === choice.preset;
  $("clear").hidden = !isFiltered() && !choice.all;
}

function choose(changes) {
  showChoice(changes);
  if ("org" in changes) {
    rows.clear();
    rows.draw();
    chart.show([]);
    listen();
  }
  load();
}

let typing = null;
$("q").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => choose({ q: $("q").value }), TYPING_MS);
};
$("org").onchange = () => choose({ org: $("org").value.trim() });
for (const name of ["from", "to"]) $(name).onchange = () => $(name).validity.valid && choose({ [name]: $(name).value });
for (const button of $("presets").children) button.onclick = () => choose({ preset: button.value });
$("clear").onclick = () => choose(NO_FILTERS);
rows.onChoice(panel.open);
chart.onChoice((month) => {
  const last = new Date(`${month}-01`);
  last.setUTCMonth(last.getUTCMonth() + 1, 0);
  choose({ from: `${month}-01`, to: last.toISOString().slice(0, 10) });
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  $("q").focus();
});
choose(choice);
