// A brief's citations, the evidence behind one, and a timeline. Text from users, pages and models
// only ever becomes a text node.

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

export const button = (label, onclick, className = "") => make("button", { type: "button", onclick, className }, label);
export const small = (...children) => make("p", { className: "small" }, ...children);
export const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
export const address = (url) =>
  /^https?:\/\//i.test(url) ? make("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : readable(url);

function readable(path) {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

// Turns each [n] that follows a claim into a button, which calls open(claim, n).
export function linkCitations(brief, claims, open) {
  const used = new Set();
  for (const node of textNodes(brief)) {
    const parts = node.data.split(/((?:\[\d+\])+)/);
    const cell = node.parentNode.closest("td");
    const place = cell && [cell.parentNode.cells[0], cell.closest("table").rows[0].cells[cell.cellIndex]];
    const isInPlace = (claim) =>
      place ? letters(claim.row + claim.column) === letters(place[0].textContent + place[1].textContent) : !claim.row;
    const linked = parts.flatMap((part, at) => {
      if (at % 2 === 0) return part;
      const before = letters(parts.slice(0, at).join(""));
      const numbers = part.match(/\d+/g).map(Number);
      const [claim] = claims
        .filter((one) => before.endsWith(letters(one.shown)) && isInPlace(one))
        .filter((one) => numbers.every((number) => one.findings.some((finding) => finding.reference === number)))
        .sort((one, other) => other.shown.length - one.shown.length || used.has(one) - used.has(other));
      if (!claim) return part;
      used.add(claim);
      return numbers.map((number) => {
        const cite = button(`[${number}]`, () => open(claim, number), "cite");
        cite.title = claim.findings.find((finding) => finding.reference === number).source_title;
        Object.assign(cite.dataset, { claim: claim.id, reference: number });
        return cite;
      });
    });
    if (parts.length > 1) node.replaceWith(...linked);
  }
}

// pageOf(finding) gives {text, exact}: the page, and the quote as it stands there.
export async function showEvidence(dialog, claim, reference, { pageOf, showSpan, close, isWanted }) {
  const cited = claim.findings.filter((finding) => finding.reference === reference);
  const pages = await Promise.all(cited.map(pageOf));
  if (!isWanted()) return;
  const findings = cited.map((finding, index) => {
    const { text, exact } = pages[index];
    const at = exact ? text.indexOf(exact) : -1;
    const parts = at < 0 ? [text] : [text.slice(0, at), make("mark", {}, exact), text.slice(at + exact.length)];
    const jump = button("Show the fetch in the timeline", () => showSpan(finding.fetch_span_id), "link");
    return make(
      "section",
      { className: "finding" },
      make("blockquote", {}, finding.quote),
      make("h3", {}, finding.source_title || "The page"),
      small(address(finding.source_url), ` · ${finding.source_date || "undated"} `, finding.fetch_span_id != null && jump),
      make("pre", { tabIndex: 0, role: "group", ariaLabel: "The page's text" }, ...parts),
    );
  });
  dialog.replaceChildren(
    button("Close", close, "close"),
    make("h2", {}, `The evidence for this ${claim.kind === "fact" ? "claim" : claim.kind}`),
    make("p", {}, claim.text),
    ...findings,
  );
  dialog.oncancel = (event) => (event.preventDefault(), close());
  dialog.onclick = (event) => event.target === dialog && isOutside(event, dialog) && close();
  if (!dialog.open) dialog.showModal();
  for (const mark of dialog.querySelectorAll("mark")) mark.parentNode.scrollTop = mark.offsetTop - 70;
}

function isOutside({ clientX: x, clientY: y }, node) {
  const box = node.getBoundingClientRect();
  return x < box.left || x > box.right || y < box.top || y > box.bottom;
}

const duration = (ms) => (ms < 1000 ? `${+ms.toPrecision(3)} ms` : `${+(ms / 1000).toPrecision(3)} s`);
const along = (ms, total) => `${(100 * ms) / total}%`;

export const agentName = (name) => (name === "a" ? "single agent" : `worker ${name}`);

// A lane for the task, each step and each agent, with its calls as marks on it.
export function timeline(spans) {
  const total = spans.reduce((end, span) => Math.max(end, span[4] + span[5]), 0.1);
  const lanes = new Map();
  for (const [id, parent, kind, name, start, length, text, faulty] of spans) {
    if (["task", "step", "agent"].includes(kind) || !lanes.has(parent)) {
      const label = kind === "task" ? "whole task" : kind === "agent" ? agentName(name) : name;
      const track = make("span", { className: "track" });
      const head = make("summary", {}, make("span", {}, label), track, make("span", { className: "n muted" }, duration(length)));
      lanes.set(id, make("details", { className: "lane" }, head));
    } else lanes.set(id, lanes.get(parent));
    const bar = make("i", { className: `${kind} ${faulty ? "faulty" : ""}`, title: `${name} ${text}` });
    Object.assign(bar.style, { left: along(start, total), width: along(length, total) });
    const line = small(make("strong", {}, `${id} ${kind} ${name}`), ` at ${duration(start)} ${text}`);
    Object.assign(line, { tabIndex: -1 }).dataset.span = id;
    lanes.get(id).querySelector(".track").append(bar);
    lanes.get(id).append(line);
  }
  const key = small("Blue marks are model calls, and green ones tools; red was stopped. Open a lane for its spans.");
  return make("div", { className: "timeline" }, key, axis(total), ...new Set(lanes.values()));
}

function axis(total) {
  const unit = 10 ** Math.floor(Math.log10(total / 3));
  const step = unit * [1, 2, 5, 10].find((times) => total / (unit * times) <= 3.5);
  const ticks = Array.from({ length: Math.floor(total / step) + 1 }, (_, at) => {
    const tick = make("span", { className: "tick" }, at ? duration(at * step) : "0");
    tick.style.left = along(at * step, total);
    return tick;
  });
  return make("div", { className: "axis" }, make("span", {}, "Time"), make("span", { className: "track" }, ...ticks));
}

export function revealSpan(root, id) {
  root.querySelector(".chosen")?.classList.remove("chosen");
  const line = root.querySelector(`[data-span="${Number(id)}"]`);
  if (!line) return;
  line.parentNode.open = true;
  line.classList.add("chosen");
  line.focus();
}

// Buttons that each show one panel. Gives them, and the function that chooses one by its key.
export function tabs(panels) {
  const bar = make("div", { className: "tabs" });
  const show = (chosen) =>
    Object.entries(panels).forEach(([key, [, panel]], at) => {
      panel.hidden = key !== chosen;
      bar.children[at].ariaPressed = key === chosen;
    });
  bar.append(...Object.entries(panels).map(([key, [label]]) => button(label, () => show(key), "tab")));
  show(Object.keys(panels)[0]);
  return { bar, show };
}
