// The list of operations, by day. A row keeps its element while it changes, and so keeps the focus.

import { $, amount, badge, clock, dayNames, element, title } from "./show.js";

const rows = new Map(); // an operation's id -> {operation, button}
const headings = new Map(); // a day -> its element

const compare = (a, b) => (a > b) - (a < b);
const newestFirst = ({ operation: a }, { operation: b }) =>
  compare(b.created_at, a.created_at) || compare(b.operation_id, a.operation_id);

export const has = (id) => rows.has(id);
export const count = () => rows.size;
export const remove = (id) => rows.delete(id);

export function clear() {
  rows.clear();
  headings.clear();
}

export function put(operation, isNews = false) {
  const known = rows.get(operation.operation_id);
  if (JSON.stringify(known?.operation) === JSON.stringify(operation)) return;
  const button = known?.button ?? element("button.row");
  const name = title(operation);
  const initial = name.match(/[«"“](\p{L})/u)?.[1] ?? name.match(/[\p{L}\p{N}]/u)?.[0] ?? "•";
  const avatar = element(`span.avatar.tint${initial.codePointAt(0) % 5}`, initial);
  avatar.ariaHidden = true;
  button.value = operation.operation_id;
  button.replaceChildren(
    avatar,
    element("span.name", name),
    amount(operation),
    element("span.purpose", operation.purpose ?? operation.comment),
    element("span.state", element("time", clock(operation.created_at)), badge(operation.status)),
  );
  if (isNews) button.animate({ backgroundColor: ["#f5c54255", "transparent"] }, 2500);
  rows.set(operation.operation_id, { operation, button });
}

// Moves only what is out of place.
export function draw() {
  const wanted = new Set();
  const day = dayNames();
  for (const { operation, button } of [...rows.values()].sort(newestFirst)) {
    const name = day(operation.created_at);
    if (!headings.has(name)) headings.set(name, element("h2.day", name));
    wanted.add(headings.get(name)).add(button);
  }
  for (const child of [...$("rows").children]) if (!wanted.has(child)) child.remove();
  let place = $("rows").firstChild;
  for (const child of wanted)
    if (child === place) place = place.nextSibling;
    else $("rows").insertBefore(child, place);
}

let frame = null;

export function drawSoon() {
  frame ??= requestAnimationFrame(() => {
    frame = null;
    draw();
  });
}

export function onChoice(choose) {
  $("rows").onclick = ({ target }) => {
    const row = rows.get(target.closest(".row")?.value);
    if (row) choose(row.operation);
  };
}

// The arrows walk from the search box down the rows, and back.
document.addEventListener("keydown", (event) => {
  const stops = [$("q"), ...$("rows").querySelectorAll(".row")];
  const here = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (here < 0 || !step) return;
  event.preventDefault();
  stops[here + step]?.focus();
});
