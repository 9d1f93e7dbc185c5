const [words, kind, outcome, stage, shown, filters] = ["words", "kind", "outcome", "stage", "shown", "filters"].map(
  (id) => document.getElementById(id),
);
const questions = [...document.querySelectorAll(".question")].map((node) => ({
  node,
  text: node.querySelector(".asked").textContent.toLowerCase(),
}));

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const { node, text } of questions) {
    node.hidden = !(
      wanted.every((word) => text.includes(word)) &&
      (!kind.value || node.dataset.kind === kind.value) &&
      (!stage.value || node.dataset.stages.split(" ").includes(stage.value)) &&
      (!outcome.value || node.dataset.outcome.split(" ").includes(outcome.value))
    );
  }
  shown.textContent = `${questions.filter(({ node }) => !node.hidden).length} of ${questions.length}`;
}

filters.addEventListener("input", filter);
filters.hidden = false;
filter();
