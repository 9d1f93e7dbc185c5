// The list of a user's earlier tasks.

import { call } from "./api.js";
import { STATUSES, action, byId, when } from "./page.js";
import { make } from "./views.js";

const REFRESH_MS = 5000;
let refresh;
let latest = 0;
let last = null;

function item(task) {
  const href = `#/tasks/${task.task_id}`;
  const kind = task.updates ? " · update" : task.follows ? " · follow-up" : "";
  const link = make(
    "a",
    { href, ariaCurrent: location.hash.startsWith(href) ? "page" : null },
    make("span", { className: "asked" }, task.question),
    make("small", {}, `${task.is_waiting ? "Waiting for you" : STATUSES[task.status]} · ${when(task.created_at)}${kind}`),
  );
  return make("li", {}, link);
}

async function load(after) {
  const own = ++latest;
  const query = new URLSearchParams({ q: byId("find").value, ...(after && { after }) });
  const { tasks, more } = await call(`research?${query}`);
  if (own !== latest) return;
  const items = tasks.map(item);
  const focused = byId("tasks").querySelector(":focus")?.href;
  if (after) byId("tasks").append(...items);
  else byId("tasks").replaceChildren(...items);
  items.map((added) => added.firstChild).find((link) => after || link.href === focused)?.focus();
  clearTimeout(refresh);
  if (!after && tasks.some((task) => !task.ended_at)) refresh = setTimeout(listTasks, REFRESH_MS);
  last = tasks.at(-1)?.task_id;
  byId("more").hidden = !more;
  byId("no-tasks").textContent = byId("tasks").firstChild ? "" : byId("find").value ? "None has these words." : "None yet.";
}

export const listTasks = () => load().catch((error) => (byId("no-tasks").textContent = error.message));

byId("find").oninput = listTasks;
byId("more").onclick = action(() => load(last));
