"""Two models of 8 features, trained by us and by scikit-learn, and the requests that score them."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import joblib
import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from benchmarks import data
from benchmarks.peers.pipelines import logistic, on_frames, on_numbers
from benchmarks.servers import Request, our_server

TRAINING_ROWS, L2 = 5000, 1e-4
BINARY_LENGTH = "Inference-Header-Content-Length"


@dataclass
class Sample:
    """Rows for the model `vectors` or `records`, and scikit-learn's labels for them."""

    model: str
    rows: pd.DataFrame
    labels: list[int]

    def take(self, start: int, count: int) -> "Sample":
        places = slice(start, start + count)
        return Sample(self.model, self.rows.iloc[places], self.labels[places])

    @property
    def features(self) -> Any:
        if self.model == "vectors":
            return self.rows.to_numpy().tolist()
        return self.rows.to_dict("records")


def prepare(folder: Path, seed: int, rows: int = 2000) -> dict[str, Sample]:
    """Leave both sides' models in `folder`, and give about `rows` unseen rows for each."""
    count, samples = TRAINING_ROWS + rows, {}
    tables = {
        "vectors": (*data.numeric_frame(count, 8, seed), on_numbers),
        "records": (*data.mixed_frame(count, 8, seed, gaps=False), on_frames),
    }
    with our_server(folder) as server:
        for name, (frame, y, pipeline) in tables.items():
            X = frame.to_numpy() if name == "vectors" else frame
            labels = y[:TRAINING_ROWS].tolist()
            theirs = pipeline(logistic(C=1 / (L2 * TRAINING_ROWS))).fit(X[:TRAINING_ROWS], labels)
            joblib.dump(theirs, folder / f"{name}.joblib")
            features = Sample(name, frame[:TRAINING_ROWS], labels).features
            body = {"model": name, "features": features, "labels": labels, "l2": L2}
            server.send(Request("/train", orjson.dumps(body)))
            # Two fits may differ on a row at the very boundary.
            scores = theirs.decision_function(X[TRAINING_ROWS:])
            clear = np.abs(scores) > 0.3
            expected = (scores[clear] > 0).astype(int).tolist()
            samples[name] = Sample(name, frame[TRAINING_ROWS:][clear], expected)
    return samples


def as_json(sample: Sample, path: str = "/predict") -> Request:
    return Request(path, orjson.dumps({"model": sample.model, "features": sample.features}))


def as_peer_json(sample: Sample) -> Request:
    return Request(f"/{sample.model}", orjson.dumps({"features": sample.features}))


def as_npy(sample: Sample) -> Request:
    np.save(body := io.BytesIO(), np.ascontiguousarray(sample.rows))
    return Request(f"/predict?model={sample.model}", body.getvalue(), {})


def as_arrow(sample: Sample) -> Request:
    names = [f"c{place + 1}" for place in range(sample.rows.shape[1])]
    table = pa.table([column.to_numpy() for _, column in sample.rows.items()], names)
    with pa.ipc.new_stream(body := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    return Request(f"/predict?model={sample.model}", body.getvalue(), {})


def as_v2(sample: Sample, output: str = "predict") -> Request:
    def tensor(name: str, values: data.Array) -> dict[str, Any]:
        kind: dict[str, Any] = {"datatype": "FP64"}
        if values.dtype.kind != "f":
            kind = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
        return {"name": name, "shape": values.shape, "data": values.ravel().tolist(), **kind}

    named = [("features", sample.rows)] if sample.model == "vectors" else sample.rows.items()
    inputs = [tensor(name, values.to_numpy()) for name, values in named]
    body = orjson.dumps({"inputs": inputs, "outputs": [{"name": output}]})
    return Request(f"/v2/models/{sample.model}/infer", body)


def as_v2_binary(sample: Sample) -> Request:
    raw = sample.rows.to_numpy().tobytes()
    tensor = {"name": "features", "shape": sample.rows.shape, "datatype": "FP64"}
    inputs = [tensor | {"parameters": {"binary_data_size": len(raw)}}]
    outputs = [{"name": "predict", "parameters": {"binary_data": True}}]
    head = orjson.dumps({"inputs": inputs, "outputs": outputs})
    return Request(f"/v2/models/{sample.model}/infer", head + raw, {BINARY_LENGTH: str(len(head))})


def labels_in(response: httpx.Response) -> list[int]:
    """The labels that an answer to any of these requests gives."""
    if length := response.headers.get(BINARY_LENGTH):
        return list(np.frombuffer(response.content[int(length) :], "<i8"))
    answer = response.json()
    if "scores" in answer:
        return [int(score > 0) for score in answer["scores"]]
    return list(answer["outputs"][0]["data"] if "outputs" in answer else answer["predictions"])
