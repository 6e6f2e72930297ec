// Shows the view that the address names after its `#`.

import { h, heading, href } from "./dom.js";
import { load } from "./parts/feedback.js";
import { compareView } from "./views/compare.js";
import { crossValidationView } from "./views/cross-validation.js";
import { jobsView, jobView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { trainView } from "./views/train.js";
import { versionView } from "./views/version.js";

const ROUTES = [
  [/^\/?$/, trainView],
  [/^\/cross-validations\/([\w-]+)$/, crossValidationView],
  [/^\/jobs$/, jobsView],
  [/^\/jobs\/([\w-]+)$/, jobView],
  [/^\/models$/, modelsView],
  [/^\/models\/(\w[\w.-]*)$/, modelView],
  [/^\/models\/(\w[\w.-]*)\/compare(?:\/(\d+)\/(\d+))?$/, compareView],
  [/^\/models\/(\w[\w.-]*)\/versions\/(\w[\w.-]*)(?:\/(try|score|evaluate|monitor))?$/, versionView],
];
const main = document.querySelector("main");

function viewAt(address) {
  for (const [pattern, view] of ROUTES) {
    const match = pattern.exec(address);
    if (match) return view(...match.slice(1));
  }
  return heading("No such page", h("a", { href: href("models") }, "See the models"));
}

async function show() {
  const address = location.hash.slice(1);
  const section = `nav-${/^\/(models|jobs)/.exec(address)?.[1] ?? "train"}`;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.id === section ? "page" : null;
  }
  await load(main, () => viewAt(address));
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Perceptron`;
}

addEventListener("hashchange", async () => {
  await show();
  scrollTo(0, 0);
  (main.querySelector(".tabs [aria-current]") ?? main).focus({ preventScroll: true });
  dispatchEvent(new Event("viewshown"));
});
// A file dropped beside the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
show();
