// One task: its progress while it runs, and then its brief.

import { call, events } from "./api.js";
import { BriefView } from "./brief.js";
import { STATUSES, action, showProblem, usd, when } from "./page.js";
import { replyForm } from "./replies.js";
import { agentName, button, make, small } from "./views.js";

const POLL_MS = 1000;
const HEADING_CHARS = 260;
const ROUTES = { single: "One agent researches this.", multi: "A lead plans this, and workers research the parts." };

const isOpen = (state) => ["queued", "running"].includes(state.status);
const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

export class TaskPage {
  #left = new AbortController();
  #status = make("strong", { role: "status" });
  #spend = make("span", {});
  #meter = make("meter", { ariaLabel: "Spent, of the cap" });
  #cancel = button("Cancel", action(() => this.#call("/cancel", {}).then((state) => this.#show(state))));
  #waiting = make("div", {});
  #route = make("p", {});
  #plan = make("section", {});
  #agents = make("ul", {});
  #work = make("div", { className: "work" }, this.#route, this.#plan, this.#agents);
  #lines = new Map();
  #root;
  #onChange;
  #state;
  #loaded;
  #brief;
  #query;

  constructor(id, root, onChange) {
    this.id = id;
    this.#root = root;
    this.#onChange = onChange;
    root.replaceChildren();
  }

  async open(query) {
    this.#query = query;
    await (this.#loaded ??= this.#loadWhenReachable());
    await this.#brief?.follow(this.#query);
  }

  leave() {
    this.#left.abort();
    this.#brief?.leave();
  }

  #call = (path, body) => call(`research/${encodeURIComponent(this.id)}${path}`, { body, signal: this.#left.signal });

  async #loadWhenReachable() {
    for (; ; await pause()) {
      try {
        const state = await this.#call("");
        showProblem();
        return this.#load(state);
      } catch (error) {
        if (!error.isPassing) throw error;
        showProblem(`${error.message} Trying again…`);
      }
    }
  }

  async #load(state) {
    document.title = `${state.question.slice(0, 80)} · Research`;
    const isLong = [...state.question].length > HEADING_CHARS;
    const earlier = state.follows ?? state.updates;
    const about = [when(state.created_at), `${state.effort} effort`, state.sources.join(", ")];
    about.push(...state.files.map(({ name, missing }) => (missing ? `${name} (${missing})` : name)));
    const link = earlier && make("a", { href: `#/tasks/${earlier}` }, `${state.follows ? "Follows" : "Updates"} an earlier task`);
    this.#root.replaceChildren(
      make("h1", { tabIndex: -1 }, isLong ? `${[...state.question].slice(0, HEADING_CHARS).join("")}…` : state.question),
      isLong ? make("details", { className: "whole" }, make("summary", {}, "The whole question"), state.question) : "",
      small(about.filter(Boolean).join(" · "), link && " · ", link),
      make("div", { className: "row status" }, this.#status, make("span", {}, this.#spend, this.#meter), this.#cancel),
      this.#waiting,
      this.#work,
    );
    this.#repeat(this.#listen());
    await this.#show(state).catch(() => {});
    this.#repeat(async () => (await this.#show(await this.#call("")), Boolean(this.#brief)), !this.#brief);
  }

  // Tries `step` until it says that it is done, so a restart of the server only delays it.
  async #repeat(step, isNeeded = true) {
    for (; isNeeded && !this.#left.signal.aborted; await pause()) {
      try {
        if (await step()) return;
      } catch (error) {
        if (this.#left.signal.aborted) return;
        const isPassing = error.isPassing ?? true;
        if (!this.#brief) this.#status.textContent = isPassing ? "The server cannot be reached. Trying again…" : error.message;
        if (!isPassing) return;
      }
    }
  }

  #listen() {
    let after = 0;
    return async () => {
      for await (const { id, name, data } of events(this.id, after, this.#left.signal)) {
        after = id;
        if (name === "done") return true;
        this.#onEvent(name, data);
      }
    };
  }

  #onEvent(name, data) {
    if (name === "triage.done") this.#route.textContent = ROUTES[data.route] ?? "";
    if (name === "plan.created" || name === "plan.reviewed") {
      const steps = data.steps.map((step) => make("li", {}, step.text));
      this.#plan.replaceChildren(make("h2", {}, "Plan"), make("ol", {}, ...steps));
    }
    if (!name.startsWith("worker.")) return;
    if (!this.#lines.size) this.#agents.before(make("h2", {}, "Agents"));
    if (!this.#lines.has(data.agent_id)) {
      this.#lines.set(data.agent_id, small());
      this.#agents.append(make("li", {}, data.question, this.#lines.get(data.agent_id)));
    }
    const findings = `${data.findings} finding${data.findings === 1 ? "" : "s"}`;
    const progress = data.status ? `${data.status.replaceAll("_", " ")}, ${findings}` : this.#brief ? "stopped" : "working";
    this.#lines.get(data.agent_id).textContent = `${agentName(data.agent_id)}: ${progress}`;
  }

  async #show(state) {
    // The answer to an earlier request may come after the end.
    if (this.#brief) return;
    const before = this.#state;
    this.#state = state;
    const isWaiting = state.waiting && !state.cancel_requested;
    const status = isOpen(state) && state.cancel_requested ? "Cancelling" : isWaiting ? "Waiting for you" : STATUSES[state.status];
    if (this.#status.textContent !== status) this.#status.textContent = status;
    this.#spend.textContent = `${isOpen(state) ? "At most " : ""}${usd(state.spent_usd)} spent, of ${usd(state.max_usd)}`;
    Object.assign(this.#meter, { max: state.max_usd, value: state.spent_usd });
    const hadFocus = [this.#cancel, this.#waiting].some((part) => part.contains(document.activeElement));
    this.#cancel.hidden = !isOpen(state);
    if (state.waiting?.kind !== before?.waiting?.kind) {
      const reply = async (body) => (await this.#call("/reply", body), this.#show(await this.#call("")));
      this.#waiting.replaceChildren(isWaiting ? replyForm(state.waiting, reply) : "");
      if (hadFocus || document.activeElement.matches("h1")) this.#root.querySelector(isWaiting ? "h2" : "h1").focus();
    }
    this.#plan.hidden = state.waiting?.kind === "plan";
    if (before && (state.status !== before.status || state.is_waiting !== before.is_waiting)) this.#onChange();
    if (isOpen(state)) return;
    const [report, view] = await Promise.all([this.#call("/report"), this.#call("/view")]);
    if (this.#brief) return;
    for (const line of this.#lines.values()) line.textContent = line.textContent.replace(/working$/, "stopped");
    this.#brief = new BriefView(state, report, view, this.#work, this.#call);
    this.#root.append(this.#brief.node);
    if (hadFocus) this.#root.querySelector("h1").focus();
    if (before) await this.#brief.follow(this.#query);
  }
}
