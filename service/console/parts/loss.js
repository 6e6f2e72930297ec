// The loss at each epoch or iteration.

import { card } from "../dom.js";
import { amount, counted, score } from "../format.js";
import { chart, line } from "./chart.js";

export function lossCurve({ history, options, converged }) {
  if (!history.length) return null;
  const step = options.solver === "sgd" ? "epoch" : "iteration";
  const data = history.map(({ epoch, loss, accuracy }) => ({ x: epoch, y: loss, accuracy }));
  const box = chart({
    label: `The loss went from ${amount(data[0].y)} to ${amount(data.at(-1).y)}`,
    x: {
      title: step === "epoch" ? "Epoch" : "Iteration",
      min: 0,
      max: data.at(-1).x,
      ticks: { precision: 0, includeBounds: false },
    },
    y: { title: "Loss", grace: "5%" },
    datasets: [line(data, { pointRadius: data.length > 30 ? 0 : 3 })],
    describe: ({ x, y, accuracy }) => [
      `Loss ${amount(y)} at ${step} ${x}`,
      ...(accuracy === null ? [] : [`Held-out accuracy ${score(accuracy)}`]),
    ],
  });
  const steps = counted(data.at(-1).x, step);
  return card("Loss", `${converged ? "Converged in" : "Stopped after"} ${steps}.`, box);
}
