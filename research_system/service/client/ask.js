// The form for a new question.

import { start } from "./api.js";
import { action, byId, options, usd } from "./page.js";
import { make } from "./views.js";

function chosenSources() {
  const ticked = [...byId("source-names").querySelectorAll(":checked")].map((box) => box.value);
  const typed = byId("other-sources").value.split(",").map((name) => name.trim());
  return [...new Set([...ticked, ...typed.filter(Boolean)])];
}

const countSources = () => (byId("source-count").textContent = chosenSources().join(", ") || "all");

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split("base64,").pop().replace(/^data:$/, "") });
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

export function setUpAsking() {
  const efforts = Object.entries(options.max_usd).map(([effort, cap]) =>
    make("option", { value: effort, defaultSelected: effort === "medium" }, `${effort}, at most ${usd(cap)}`),
  );
  byId("effort").replaceChildren(...efforts);
  byId("source-names").replaceChildren(
    ...options.sources.map((name) =>
      make("label", { className: "choice" }, make("input", { type: "checkbox", value: name }), name),
    ),
  );
  byId("other-sources-label").textContent = `${options.is_live ? "Sites" : "Folders or documents"}, with commas between`;
  byId("source-choice").oninput = countSources;
  byId("files").accept = options.file_types.join(",");
  byId("files-field").hidden = !options.upload_bytes;

  byId("ask").onsubmit = action(async () => {
    const files = [...byId("files").files];
    if (files.reduce((bytes, file) => bytes + file.size, 0) > options.upload_bytes) {
      throw new Error(`The files may have up to ${options.upload_bytes / 1e6} MB together.`);
    }
    await start({
      question: byId("question").value,
      effort: byId("effort").value,
      sources: chosenSources(),
      clarify: byId("clarify").checked,
      review_plan: byId("review").checked,
      files: files.length ? await Promise.all(files.map(encoded)) : undefined,
    });
    byId("question").value = byId("files").value = "";
  });
}
