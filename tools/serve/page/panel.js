// One operation, and why each of its fields has its value.

import { explain } from "./api.js";
import { $, amount, badge, element, moment, money, title, words } from "./show.js";

let shownId = null;
let request = null;

function valueOf(field, { value }) {
  if (value === null) return element("em", "cleared");
  if (field === "status") return badge(value);
  if (["created_at", "posted_at"].includes(field)) return moment(value);
  return value.currency ? money(value) : String(value);
}

const said = ({ value, status_reason }) => JSON.stringify([value, status_reason]);

function claimOf(field, claim, winner) {
  if (claim !== winner && said(claim) === said(winner))
    return element("dd.loser", element("small", `Also from ${claim.source}, ${moment(claim.occurred_at)}`));
  const deed = claim.correction ? "Corrected by" : "From";
  return element(
    claim.because ? "dd.loser" : "dd.winner",
    element("span.value", valueOf(field, claim), claim.status_reason && ` ${claim.status_reason}`),
    element("small", `${deed} ${claim.source}, ${moment(claim.occurred_at)}`),
    claim.because && element("small.because", `Not shown: ${claim.because}`),
  );
}

async function reasons(operation, signal) {
  try {
    const { fields } = await explain(operation, signal);
    const claims = fields.flatMap(({ field, winner, losers }) => [
      element("dt", words(field)),
      ...[winner, ...losers].map((claim) => claimOf(field, claim, winner)),
    ]);
    return [element("h3", "Why it says so"), element("dl", ...claims)];
  } catch (error) {
    return [element("p.muted", `No explanation: ${error.message}.`)];
  }
}

async function fill(operation, earlier) {
  request?.abort();
  const { signal } = (request = new AbortController());
  const why = element("section.why", ...earlier);
  $("details").replaceChildren(
    element("h2", title(operation)),
    element("p.sum", amount(operation), badge(operation.status)),
    element("p", operation.purpose),
    element("p.muted", `${moment(operation.created_at)} · ${operation.operation_id}`),
    why,
  );
  const found = await reasons(operation, signal);
  if (!signal.aborted) why.replaceChildren(...found);
}

export function open(operation) {
  shownId = operation.operation_id;
  fill(operation, []);
  $("panel").showModal();
}

// `operation` is null if it has left the feed.
export function update(id, operation) {
  if (!$("panel").open || id !== shownId) return;
  if (operation) fill(operation, $("details").lastChild.children);
  else $("panel").close();
}

$("panel").onclick = ({ target }) => target === $("panel") && $("panel").close();
