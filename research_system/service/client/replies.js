// The forms in which a user answers a task's question, or reviews its plan.

import { action, options } from "./page.js";
import { button, make, small } from "./views.js";

const heading = (text) => make("h2", { tabIndex: -1 }, text);
const patience = () => `${Math.ceil(options.reply_seconds / 60)} min`;
const primary = (text) => make("button", { className: "primary" }, text);

// reply(body) sends it.
export const replyForm = (waiting, reply) =>
  waiting.kind === "plan" ? planForm(waiting.steps, reply) : answerForm(waiting.question, reply);

function answerForm(question, reply) {
  const answer = make("input", { required: true, maxLength: 2000, autocomplete: "off" });
  return make(
    "form",
    { className: "waiting", onsubmit: action(() => reply({ answer: answer.value })) },
    heading("One question first"),
    make("label", {}, question, answer),
    small(`With no reply in ${patience()}, it goes on with an assumption.`),
    make("div", { className: "row" }, primary("Answer"), button("Go on with an assumption", action(() => reply({})))),
  );
}

function planForm(proposed, reply) {
  const steps = new Map();
  const list = make("div", {});
  const more = button("Add a step", () => add({ id: ++lastId, text: "" }).focus());
  let lastId = Math.max(0, ...proposed.map((step) => step.id));

  function add(step) {
    const text = make("textarea", { rows: 2, required: true, value: step.text });
    const after = step.depends_on?.length ? `, after ${step.depends_on.join(" and ")}` : "";
    const remove = button("Remove", () => (steps.delete(step), row.remove(), more.focus()));
    remove.ariaLabel = `Remove step ${step.id}`;
    const row = make("div", { className: "row" }, make("label", {}, `Step ${step.id}${after}`, text), remove);
    steps.set(step, text);
    list.append(row);
    return text;
  }

  proposed.forEach(add);
  const isKept = (id) => [...steps.keys()].some((step) => step.id === id);
  const edited = () =>
    [...steps].map(([step, text]) => ({ ...step, text: text.value, depends_on: step.depends_on?.filter(isKept) }));
  const hasItems = proposed.some((step) => step.text.includes("{item}"));
  return make(
    "form",
    { className: "waiting", onsubmit: action(() => reply({ steps: edited() })) },
    heading("Review the plan"),
    small(`No research starts until you accept it. With no reply in ${patience()}, the task is cancelled.`),
    hasItems && small("A step with {item} is done once for each thing that the step before it finds."),
    list,
    make("div", { className: "row" }, primary("Accept the plan"), more),
  );
}
