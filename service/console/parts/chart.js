// Chart.js in the page's colours. A chart lives only while its element is in the page.

import { h } from "../dom.js";

const { Chart } = window;
const styles = getComputedStyle(document.body);

/** One of the style sheet's colours, looked up at each drawing so that it follows the theme. */
export const colour = (name) => () => styles.getPropertyValue(`--${name}`);

Chart.defaults.font.family = styles.fontFamily;
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en";

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of Object.values(Chart.instances)) chart.update();
});

class ChartBox extends HTMLElement {
  connectedCallback() {
    this.chart = new Chart(this.firstChild, this.config);
  }

  disconnectedCallback() {
    this.chart.destroy();
    this.chart = null;
  }

  /** Draw again, after a change to the data. */
  update() {
    this.chart?.update();
  }
}
customElements.define("chart-box", ChartBox);

function axis({ title, ticks, ...others }) {
  return {
    type: "linear",
    title: { display: Boolean(title), text: title, color: colour("muted") },
    ticks: { color: colour("muted"), maxTicksLimit: 6, maxRotation: 0, ...ticks },
    grid: { color: colour("faint-line"), tickLength: 6, offset: false },
    border: { display: false },
    ...others,
  };
}

/** Points and lines over two axes. `describe` gives the tooltip of a point. */
export function chart({ label, x, y, datasets, describe, plugins = [] }) {
  const tooltip = {
    displayColors: false,
    filter: (item, place) => place === 0 && !item.dataset.isGuide,
    callbacks: { title: () => "", label: ({ raw }) => describe(raw) },
  };
  const options = {
    scales: { x: axis(x), y: axis(y) },
    layout: { padding: { top: 8, right: 8 } },
    interaction: { mode: "nearest", intersect: false },
    plugins: { legend: { display: false }, tooltip },
  };
  const config = { type: "scatter", data: { datasets }, options, plugins };
  return h("chart-box", { config }, h("canvas", { role: "img", "aria-label": label }));
}

export const figure = (title, ...content) => h("figure", h("figcaption", title), content);

export const line = (data, others) => ({
  data,
  showLine: true,
  clip: 8,
  borderWidth: 2,
  borderJoinStyle: "round",
  borderColor: colour("accent"),
  backgroundColor: colour("accent"),
  pointRadius: 0,
  ...others,
});

/** A dashed line to compare with, such as what guessing gives. */
export const guide = (data) =>
  line(data, {
    isGuide: true,
    borderColor: colour("muted"),
    borderWidth: 1,
    borderDash: [4, 4],
    pointHoverRadius: 0,
  });
