// An open question's reports: where they differ, their citations, missed facts and timelines.

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

let pages;

async function pageOf({ page, exact }) {
  pages ??= unpack(document.getElementById("evidence").dataset.pages).then((texts) => new Map(Object.entries(texts)));
  return { text: (await pages).get(page), exact };
}

// Each sentence as its text node, its place in that, and what to compare: its letters, and in a table its row's name.
function sentencesOf(report) {
  const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });
  const last = report.lastElementChild;
  const references = last?.matches("ol") && last.previousElementSibling?.textContent === "References" ? last : null;
  return textNodes(report)
    .filter((node) => !node.parentNode.closest("button, blockquote, h4, h5, h6") && !references?.contains(node))
    .flatMap((node) => {
      const row = node.parentNode.closest("td")?.parentNode.cells[0].textContent ?? "";
      return [...segmenter.segment(node.data)].map(({ segment, index }) => {
        const words = letters(segment.replace(/\[\d+\]/g, "")).toLowerCase();
        return { node, index, length: segment.trimEnd().length, key: words && `${row} ${words}` };
      });
    });
}

function markDifferences(pair) {
  const sides = [...pair.querySelectorAll(".brief")].map(sentencesOf);
  if (sides.length < 2) return;
  sides.forEach((own, at) => {
    const theirs = new Set(sides[1 - at].map(({ key }) => key));
    for (const { node, index, length } of own.filter(({ key }) => key && !theirs.has(key)).reverse()) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + length);
      range.surroundContents(make("mark", {}));
    }
  });
}

function lossList(losses, showSpan) {
  const items = losses.map((loss) =>
    make(
      "div",
      { className: "loss" },
      make("p", {}, make("strong", {}, `${loss.label}: `), loss.fact),
      make("p", {}, `${loss.evidence} `, loss.span_id !== null && button(`span ${loss.span_id}`, () => showSpan(loss.span_id), "link")),
      loss.quote && make("blockquote", {}, loss.quote),
      loss.url && small(address(loss.url)),
      small(`${loss.what} ${loss.change}`),
    ),
  );
  return make("div", {}, ...items);
}

function addViews(article, { claims, losses, spans }, onCite) {
  const report = article.querySelector(".brief, p");
  const lanes = timeline(spans);
  const showSpan = (id) => (show("timeline"), revealSpan(lanes, id));
  const missed = lossList(losses, showSpan);
  const { bar, show } = tabs({
    report: ["Report", report],
    missed: [`Missed facts (${losses.length})`, missed],
    timeline: ["Timeline", lanes],
  });
  linkCitations(report, claims, (claim, reference) => onCite(article.dataset.task, claim, reference));
  report.before(bar);
  article.append(missed, lanes);
  return { article, claims, show, showSpan };
}

const built = new Map();

// The views of a question's tasks, by "ARM REPEAT". They are made when it is first opened.
function viewsOf(row, onCite) {
  async function build() {
    const tasks = row.dataset.tasks ? await unpack(row.dataset.tasks) : {};
    const articles = [...row.querySelectorAll("article")].filter(({ dataset }) => tasks[dataset.task]);
    const views = new Map(articles.map((one) => [one.dataset.task, addViews(one, tasks[one.dataset.task], onCite)]));
    row.querySelectorAll(".pair").forEach(markDifferences);
    return views;
  }
  if (!built.has(row)) built.set(row, build());
  return built.get(row);
}
