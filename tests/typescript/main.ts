// Trains and predicts through types that were generated from openapi.json, with no cast.
import createClient from "openapi-fetch";

import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

const api = createClient<paths>({ baseUrl: process.env.PERCEPTRON_URL });
const model = "typescript";

const trained = await api.POST("/train", {
  body: { model, features: [[0, 1], [1, 0], [8, 9], [9, 8]], labels: ["low", "low", "high", "high"] },
});
if (!trained.data || !("classes" in trained.data)) throw new Error(JSON.stringify(trained.error));
const warnings: Schemas["Notice"]["code"][] = trained.data.warnings.map(({ code }) => code);

const predicted = await api.POST("/predict", {
  body: { model, features: [{ c1: 0, c2: 0 }, { c1: 9, c2: 9 }], probabilities: true },
});
if (typeof predicted.data !== "object") throw new Error(JSON.stringify(predicted.error));

const listed = await api.GET("/models/{name}", { params: { path: { name: model } } });
const refused = await api.POST("/predict", { body: { model, version: 99, features: [1, 2] } });

console.log(
  JSON.stringify({
    accuracy: trained.data.metrics.train.accuracy,
    warnings,
    predictions: predicted.data.predictions,
    aliases: listed.data?.aliases,
    error: refused.error?.code,
  }),
);

// The types are not `any`: each of these mistakes is caught.
export function mistakes(problem: Schemas["Problem"], notice: Schemas["Notice"]) {
  // @ts-expect-error There is no such loss.
  void api.POST("/train", { body: { features: [[1]], labels: [1], loss: "squared" } });
  // @ts-expect-error There is no such error code.
  void (problem.code === "no_such_code");
  // @ts-expect-error There is no such warning code.
  void (notice.code === "no_such_code");
}
