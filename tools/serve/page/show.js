// From values to what a person reads. Text only ever becomes a text node, and money stays a string.

export const $ = (id) => document.getElementById(id);

// element("span.badge.posted", "Posted"). Children that are null or undefined are left out.
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child != null));
  return made;
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).replace(/[_.]/g, " ");

export function money({ value, currency }, sign = "") {
  const [whole, ...decimals] = value.split(".");
  return `${sign}${[whole.replace(/\B(?=(\d{3})+$)/g, "\u00a0"), ...decimals].join(".")}\u00a0${currency}`;
}

export const amount = ({ amount, direction, status }) =>
  element(`span.amount.${direction}.${status}`, money(amount, direction === "credit" ? "+" : "−"));

export const badge = (status) => element(`span.badge.${status}`, words(status));

export const title = (operation) =>
  operation.counterparty?.name ?? operation.category ?? words(operation.type ?? "operation");

function format(options) {
  const formatter = new Intl.DateTimeFormat("en-GB", options);
  return (time) => formatter.format(new Date(time));
}

export const clock = format({ timeStyle: "short" });
export const date = format({ dateStyle: "long" });
export const moment = format({ dateStyle: "medium", timeStyle: "medium" });
export const shortMonth = format({ month: "short", timeZone: "UTC" });
export const longMonth = format({ month: "long", year: "numeric", timeZone: "UTC" });

// Gives a function from a time to its day's name. Days are few, and formatting is slow.
export function dayNames() {
  const yesterday = new Date();
  yesterday.setDate(yesterday.getDate() - 1);
  const names = { [yesterday.toDateString()]: "Yesterday", [new Date().toDateString()]: "Today" };
  return (time) => (names[new Date(time).toDateString()] ??= date(time));
}
