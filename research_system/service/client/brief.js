// A finished task: its brief and timeline, and what a reader can do next.

import { start } from "./api.js";
import { action, byId, showProblem } from "./page.js";
import { button, linkCitations, make, revealSpan, showEvidence, small, tabs, timeline } from "./views.js";

const CHANGES = { added: "Added", updated: "Updated", removed: "Removed" };

export class BriefView {
  #home;
  #claims;
  #call;
  #showSpan;
  #isWanted = () => false;
  #cameFromBrief = false;
  #afterClosing = null;

  // call(path, body) reaches this task's routes.
  constructor(state, report, view, work, call) {
    this.#home = `#/tasks/${state.task_id}`;
    this.#claims = view.claims;
    this.#call = call;
    // The server makes this from Markdown, with raw HTML and images switched off.
    const brief = make("div", { className: "brief", innerHTML: view.html });
    if (brief.firstElementChild?.matches("h1")) brief.firstElementChild.remove();
    linkCitations(brief, view.claims, (claim, reference) => {
      this.#cameFromBrief = true;
      location.hash = `${this.#home}?${new URLSearchParams({ claim: claim.id, reference })}`;
      call("/feedback", { citation: reference }).catch(() => {});
    });
    const lanes = timeline(view.spans);
    const { bar, show } = tabs({ brief: ["Brief", brief], work: ["Plan and agents", work], timeline: ["Timeline", lanes] });
    this.#showSpan = (id) => (show("timeline"), revealSpan(lanes, id));
    const changes = state.updates && report.claims.length && changeList(report.changes);
    this.node = make("div", {}, changes, bar, brief, work, lanes, actions(state, report), rating(state, call), followUp(state));
  }

  // Opens or closes the evidence, as the address says.
  async follow(query) {
    const claim = this.#claims.find(({ id }) => id === query.get("claim"));
    const isWanted = (this.#isWanted = () => this.#isWanted === isWanted);
    if (!claim) {
      byId("evidence").close();
      this.#afterClosing?.();
      this.#afterClosing = null;
      this.#cameFromBrief = false;
      return;
    }
    const close = () => (this.#cameFromBrief ? history.back() : location.replace(this.#home));
    await showEvidence(byId("evidence"), claim, Number(query.get("reference")), {
      pageOf: (finding) => this.#call(`/evidence/${encodeURIComponent(finding.finding_id)}`),
      showSpan: (id) => ((this.#afterClosing = () => this.#showSpan(id)), close()),
      close,
      isWanted,
    }).then(
      () => showProblem(),
      (error) => {
        // So that the same citation can be tried again.
        if (isWanted()) close();
        throw error;
      },
    );
  }

  leave() {
    this.#isWanted = null;
    byId("evidence").close();
  }
}

function changeList(changes) {
  const items = changes.map(({ kind, text, was }) =>
    make("li", {}, make("strong", {}, `${CHANGES[kind]}: `), text, kind === "updated" && small(`It was: ${was}`)),
  );
  const list = items.length ? make("ul", {}, ...items) : make("p", {}, "No claim has changed.");
  return make("section", { className: "changes" }, make("h2", {}, "Since the earlier brief"), list);
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function actions({ task_id, question, effort }, report) {
  const name = `brief-${task_id.slice(0, 8)}`;
  return make(
    "div",
    { className: "row actions" },
    report.citations.length && button("Check for updates", action(() => start({ question, effort, updates: task_id }))),
    button("Download Markdown", () => download(`${name}.md`, "text/markdown", report.markdown)),
    button("Download JSON", () => download(`${name}.json`, "application/json", JSON.stringify(report, null, 2))),
  );
}

function rating(state, call) {
  const mark = (chosen) => choices.forEach((choice, at) => (choice.ariaPressed = at + 1 === chosen));
  const choices = [1, 2, 3, 4, 5].map((rating) =>
    button(String(rating), action(async () => (await call("/feedback", { rating }), mark(rating)))),
  );
  mark(state.rating);
  const label = "How useful was it, from 1 to 5?";
  return make("div", { className: "row rating", role: "group", ariaLabel: label }, make("span", {}, label), ...choices);
}

function followUp({ task_id, effort, sources }) {
  const question = make("textarea", { rows: 2, required: true });
  return make(
    "form",
    { onsubmit: action(() => start({ question: question.value, effort, sources, follows: task_id, clarify: byId("clarify").checked })) },
    make("label", {}, "Ask a follow-up", question),
    make("button", {}, "Send the follow-up"),
  );
}
