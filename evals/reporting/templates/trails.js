// Text from pages and models only ever becomes a text node.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const button = (label, onclick, className = "link") => make("button", { onclick, className }, label);
const small = (...children) => make("p", { className: "small" }, ...children);
const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
const time = (ms) => (ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`);
const address = (url) =>
  /^https?:\/\//i.test(url) ? make("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url;

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const evidence = document.getElementById("evidence");
let pages;

async function showClaim(claim, showSpan) {
  pages ??= unpack(evidence.dataset.pages).then((texts) => new Map(Object.entries(texts)));
  const texts = await pages;
  const findings = claim.findings.map((finding) => {
    const text = texts.get(finding.page);
    const at = finding.exact ? text.indexOf(finding.exact) : -1;
    const parts =
      at < 0 ? [text] : [text.slice(0, at), make("mark", {}, finding.exact), text.slice(at + finding.exact.length)];
    const jump = button("Show the fetch in the timeline", () => (evidence.close(), showSpan(finding.fetch_span_id)));
    return make(
      "div",
      { className: "finding" },
      make("h4", {}, `Finding ${finding.finding_id}`),
      make("p", {}, finding.claim),
      make("h4", {}, "Quote"),
      make("blockquote", {}, finding.quote),
      make("h4", {}, `Page: ${finding.source_title}`),
      small(address(finding.source_url), ` · ${finding.source_date || "undated"} · `, jump),
      make("pre", {}, ...parts),
    );
  });
  evidence.replaceChildren(
    button("Close", () => evidence.close(), "close"),
    make("h3", {}, `Claim ${claim.id}`),
    make("p", {}, claim.text),
    ...(findings.length ? findings : [small("It cites no finding.")]),
  );
  evidence.showModal();
  for (const mark of evidence.querySelectorAll("mark")) mark.parentNode.scrollTop = mark.offsetTop - 90;
}

function linkClaims(report, claims, showSpan) {
  const left = new Set(claims);
  for (const item of report.querySelectorAll("ul > li, td, :scope > p")) {
    const text = letters(item.textContent);
    const claim = [...left]
      .filter((one) => text.includes(letters(one.shown)))
      .sort((one, other) => other.text.length - one.text.length)[0];
    if (!left.delete(claim)) continue;
    Object.assign(item, { className: "claim", tabIndex: 0, role: "button" });
    item.onclick = () => showClaim(claim, showSpan);
    item.onkeydown = (event) => event.key === "Enter" && showClaim(claim, showSpan);
  }
}

function lossList(losses, showSpan) {
  return losses.map((loss) =>
    make(
      "div",
      { className: "loss" },
      make("p", {}, make("strong", {}, `${loss.label}: `), loss.fact),
      make("p", {}, `${loss.evidence} `, loss.span_id !== null && button(`span ${loss.span_id}`, () => showSpan(loss.span_id))),
      loss.quote && make("blockquote", {}, loss.quote),
      loss.url && small(address(loss.url)),
      small(`${loss.what} ${loss.change}`),
    ),
  );
}

// A lane for the task, each step and each agent, with its calls as marks on it.
function timeline(spans) {
  const total = spans.reduce((end, span) => Math.max(end, span[4] + span[5]), 0.1);
  const lanes = new Map();
  for (const [id, parent, kind, name, start, length, text, faulty] of spans) {
    if (["task", "step", "agent"].includes(kind)) {
      const label = kind === "task" ? "whole task" : kind === "step" ? name : name === "a" ? "single agent" : `worker ${name}`;
      const track = make("span", { className: "track" });
      const head = make("summary", {}, make("span", {}, label), track, make("span", { className: "n muted" }, time(length)));
      lanes.set(id, make("details", { className: "lane" }, head));
    } else lanes.set(id, lanes.get(parent));
    const bar = make("i", { className: `${kind} ${faulty ? "faulty" : ""}`, title: `${name} ${text}` });
    Object.assign(bar.style, { left: `${(100 * start) / total}%`, width: `${(100 * length) / total}%` });
    const line = small(make("strong", {}, `${id} ${kind} ${name}`), ` at ${time(start)} ${text}`);
    line.dataset.span = id;
    lanes.get(id).querySelector(".track").append(bar);
    lanes.get(id).append(line);
  }
  return [small("Blue marks are model calls, green ones tools; red was stopped. Open a lane for its spans."), ...new Set(lanes.values())];
}

function addViews(article, task) {
  const report = article.querySelector(".report, p");
  const views = [report, make("div", { className: "report" }), make("div", { className: "report" })];
  const tabs = ["Report", `Missed facts (${task.losses.length})`, "Timeline"].map((label, at) =>
    button(label, () => show(at), "tab"),
  );
  function show(at) {
    if (at === 2 && !views[2].firstChild) views[2].append(...timeline(task.spans));
    views.forEach((view, own) => (view.hidden = own !== at));
    tabs.forEach((tab, own) => (tab.ariaPressed = own === at));
  }
  function showSpan(id) {
    show(2);
    views[2].querySelector(".chosen")?.classList.remove("chosen");
    const line = views[2].querySelector(`[data-span="${id}"]`);
    line.parentNode.open = true;
    line.classList.add("chosen");
    line.scrollIntoView({ block: "nearest" });
  }
  linkClaims(report, task.claims, showSpan);
  views[1].append(...lossList(task.losses, showSpan));
  report.before(make("div", { className: "tabs" }, ...tabs));
  article.append(views[1], views[2]);
  show(0);
}

for (const question of document.querySelectorAll(".question[data-tasks]")) {
  const open = async () => {
    const tasks = await unpack(question.dataset.tasks);
    for (const article of question.querySelectorAll("article")) {
      if (tasks[article.dataset.task]) addViews(article, tasks[article.dataset.task]);
    }
  };
  question.addEventListener("toggle", open, { once: true });
}
