// Posted totals by month, one currency at a time. It adds nothing up: each bar is one exact total.

import { $, element, longMonth, money, shortMonth } from "./show.js";

const MONTHS = 12;
const WAYS = { credit: "Money in", debit: "Money out" };
let totals = [];
let chosenCurrency = null;
let chooseMonth = null;

export const onChoice = (choose) => (chooseMonth = choose);

export function show(newTotals) {
  if (JSON.stringify(newTotals) === JSON.stringify(totals) && totals.length) return;
  totals = newTotals;
  draw();
}

// The most used come first.
function currencies() {
  const counts = new Map();
  for (const { currency, count } of totals) counts.set(currency, count + (counts.get(currency) ?? 0));
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
}

// Up to the last that has a total, with the empty ones between.
function monthsOf(own) {
  const known = own.map(({ month }) => month).sort();
  const months = [];
  for (const time = new Date(known.at(-1)); months.length < MONTHS && months[0] !== known[0]; ) {
    months.unshift(time.toISOString().slice(0, 7));
    time.setUTCMonth(time.getUTCMonth() - 1);
  }
  return months;
}

function column(month, currency, own, greatest) {
  const sums = Object.keys(WAYS).map(
    (direction) =>
      own.find((each) => each.month === month && each.direction === direction) ?? { direction, currency, value: "0" },
  );
  const bars = sums.map(({ direction, value }) => {
    const bar = element(`span.bar.${direction}`);
    bar.style.height = `${(100 * value) / greatest}%`;
    return bar;
  });
  const button = element("button.column", element("span.pair", ...bars), shortMonth(month));
  button.value = month;
  button.ariaLabel = [longMonth(month), ...sums.map((sum) => `${WAYS[sum.direction]} ${money(sum)}`)].join(", ");
  button.onclick = () => chooseMonth(month);
  button.onfocus = button.onpointerenter = () =>
    $("month").replaceChildren(
      element("dt.heading", longMonth(month)),
      ...sums.flatMap((sum) => [element(`dt.${sum.direction}`, WAYS[sum.direction]), element("dd", money(sum))]),
    );
  return button;
}

function tab(currency, pressed) {
  const button = element("button", currency);
  button.value = currency;
  button.ariaPressed = pressed;
  button.onclick = () => {
    chosenCurrency = currency;
    draw();
  };
  return button;
}

function draw() {
  const focused = $("chart").contains(document.activeElement) && document.activeElement.value;
  const all = currencies();
  const currency = all.includes(chosenCurrency) ? chosenCurrency : all[0];
  const own = totals.filter((each) => each.currency === currency);
  const months = monthsOf(own);
  const greatest = Math.max(0.01, ...own.filter(({ month }) => month >= months[0]).map(({ value }) => value));
  const columns = months.map((month) => column(month, currency, own, greatest));
  $("currencies").replaceChildren(...all.map((each) => tab(each, each === currency)));
  $("bars").replaceChildren(...columns);
  $("month").replaceChildren(element("dt.heading", "Nothing posted"));
  columns.at(-1)?.onfocus();
  [...$("chart").querySelectorAll("button")].find(({ value }) => value === focused)?.focus();
}
