// Signing in, and which view an address shows: #/ or #/tasks/ID, with ?claim=ID&reference=N.

import { call, keepKey, storedKey } from "./api.js";
import { setUpAsking } from "./ask.js";
import { listTasks } from "./earlier.js";
import { action, byId, options, showProblem } from "./page.js";
import { TaskPage } from "./task.js";

let task = null;
let isSignedIn = false;

function show(id) {
  for (const view of ["sign-in", "ask", "task"]) byId(view).hidden = view !== id;
  byId("earlier").hidden = !isSignedIn;
}

async function route(event) {
  if (!isSignedIn) return;
  const [, id, query] = location.hash.match(/^#\/tasks\/([^/?]*)\??(.*)/) ?? [];
  const isNew = id !== task?.id || !id;
  if (isNew) {
    showProblem();
    task?.leave();
    task = id ? new TaskPage(id, byId("task"), listTasks) : null;
    document.title = "Research";
    show(id ? "task" : "ask");
    listTasks();
  }
  await task?.open(new URLSearchParams(query)).catch((error) => error.name === "AbortError" || showProblem(error.message));
  if (isNew && event) {
    scrollTo(0, 0);
    document.querySelector("main > :not([hidden]) h1")?.focus();
  }
}

async function signIn(event) {
  try {
    Object.assign(options, await call("options"));
  } catch (error) {
    if (error.status !== 401) throw error;
    const wasGiven = storedKey();
    keepKey(null);
    show("sign-in");
    byId("key").focus();
    if (wasGiven) throw new Error("The server does not know that key.");
    return;
  }
  isSignedIn = true;
  byId("key").value = "";
  byId("account").hidden = !options.has_keys;
  byId("user").textContent = options.user;
  byId("notes").textContent = options.notes.join(" ");
  setUpAsking();
  await route(event);
}

byId("sign-in").onsubmit = action((event) => {
  keepKey(byId("key").value.trim(), byId("remember").checked);
  return signIn(event);
});
byId("sign-out").onclick = () => (keepKey(null), location.reload());
addEventListener("hashchange", route);
action(signIn)();
