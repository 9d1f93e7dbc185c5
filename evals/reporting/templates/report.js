// The list of questions. All that it shows is in the address, so each view has a link, and Back works.
// It follows views.js and reports.js in one script.

const FIRST_ROWS = 15;
const FILTERS = ["words", "kind", "outcome", "stage"];
const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll(".question")];
const sorters = [...document.querySelectorAll("[data-sort]")];

const wanted = () => Object.fromEntries(new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : ""));

function addressOf(state) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  return query.size ? `#${query}` : "#list=";
}

function go(changes, { replace = false, note = null } = {}) {
  history[replace ? "replaceState" : "pushState"](note, "", addressOf({ ...wanted(), ...changes }));
  return apply();
}

function matches(row, { words = "", kind, outcome, stage }) {
  const text = row.querySelector(".asked").textContent.toLowerCase();
  return (
    words.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
    (!kind || row.dataset.kind === kind) &&
    (!stage || (row.dataset.stages ?? "").split(" ").includes(stage)) &&
    (!outcome || row.dataset.outcome.split(" ").includes(outcome))
  );
}

// A question with no value comes last, whichever the direction.
function sorted(by = "") {
  const key = by.replace("-", "");
  const sign = by.startsWith("-") ? -1 : 1;
  if (!sorters.some((sorter) => sorter.dataset.sort === key)) return rows;
  return rows.toSorted(({ dataset: { [key]: one } }, { dataset: { [key]: other } }) => {
    if (key === "id") return sign * one.localeCompare(other, "en", { numeric: true });
    return !one || !other ? !one - !other : sign * (one - other);
  });
}

function list(state) {
  for (const name of FILTERS) if (byId(name).value !== (state[name] ?? "")) byId(name).value = state[name] ?? "";
  const order = sorted(state.sort);
  if (order.some((row, at) => row !== byId("rows").children[at])) byId("rows").append(...order);
  const found = order.filter((row) => matches(row, state));
  const shown = new Set(state.all ? found : found.slice(0, FIRST_ROWS));
  for (const row of rows) {
    row.open = row.dataset.id === state.q;
    row.hidden = !shown.has(row) && !row.open;
  }
  byId("shown").textContent = `${found.length} of ${rows.length}`;
  Object.assign(byId("all"), { hidden: shown.size === found.length, textContent: `Show all ${found.length}` });
  for (const sorter of sorters) {
    const direction = { [sorter.dataset.sort]: "up", [`-${sorter.dataset.sort}`]: "down" }[state.sort];
    sorter.ariaPressed = Boolean(direction);
    sorter.dataset.direction = direction ?? "";
  }
}

let afterClosing = null;

const openEvidence = (task, claim, reference) => go({ task, view: "", claim: claim.id, reference }, { note: "evidence" });

async function apply({ arriving = false } = {}) {
  const [state, here, wasOpen] = [wanted(), location.hash, byId("evidence").open];
  list(state);
  if (!state.claim) byId("evidence").close();
  const row = rows.find((one) => one.open);
  const summary = row?.firstElementChild;
  if (row && arriving && !wasOpen) {
    summary.focus({ preventScroll: true });
    row.scrollIntoView();
  } else if (!row && arriving && !here.includes("=")) byId(here.slice(1))?.scrollIntoView();
  if (!row) return;
  const repeats = [...row.querySelectorAll(".repeat")];
  if (arriving && !wasOpen && repeats.some((one) => one.dataset.repeat === state.repeat)) {
    for (const one of repeats) one.open = one.dataset.repeat === state.repeat;
  }
  const tasks = await viewsOf(row, openEvidence);
  const task = tasks.get(state.task);
  afterClosing?.();
  afterClosing = null;
  if (state.view && arriving && !wasOpen) task?.show(state.view);
  const claim = task?.claims.find(({ id }) => id === state.claim);
  if (!claim) return;
  task.article.closest(".repeat").open = true;
  const close = () => (history.state === "evidence" ? history.back() : go({ claim: "", reference: "" }, { replace: true }));
  await showEvidence(byId("evidence"), claim, Number(state.reference), {
    pageOf,
    showSpan: (id) => ((afterClosing = () => task.showSpan(id)), close()),
    close,
    isWanted: () => location.hash === here,
  });
}

const CLOSED = { q: "", repeat: "", task: "", view: "", claim: "", reference: "" };

for (const row of rows) {
  row.firstElementChild.onclick = (event) => {
    event.preventDefault();
    go({ ...CLOSED, q: row.open ? "" : row.dataset.id });
    // Closing the question above it moves it.
    row.firstElementChild.scrollIntoView({ block: "nearest" });
  };
  // The browser opens it by itself for a word that Ctrl+F finds inside.
  row.ontoggle = () => row.open && wanted().q !== row.dataset.id && go({ ...CLOSED, q: row.dataset.id }, { replace: true });
}
for (const name of FILTERS) {
  byId(name).oninput = ({ target }) =>
    go({ ...CLOSED, [name]: target.value }, { replace: name === "words" && history.state === name, note: name });
}
for (const sorter of sorters) {
  const key = sorter.dataset.sort;
  sorter.onclick = () => go({ sort: { [key]: `-${key}`, [`-${key}`]: "" }[wanted().sort] ?? key });
  sorter.disabled = false;
}
byId("all").onclick = () => {
  const shown = rows.filter((row) => !row.hidden);
  go({ all: "yes" }, { replace: true });
  [...byId("rows").children].find((row) => !row.hidden && !shown.includes(row))?.firstElementChild.focus();
};
addEventListener("popstate", () => apply({ arriving: true }));
byId("filters").hidden = false;
apply({ arriving: true });
