"""LitServe, with one worker a model. Arguments: the port, and the largest batch."""

import sys
from typing import Any

import joblib
import litserve
import numpy as np
import pandas as pd


class Model(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.model = joblib.load(f"{self.api_path[1:]}.joblib")
        self.table = pd.DataFrame if self.api_path == "/records" else np.array

    def decode_request(self, request: dict[str, Any]) -> Any:
        return request["features"]

    def predict(self, x: Any) -> Any:
        if self.max_batch_size == 1:
            return self.model.predict(self.table(x))
        labels = self.model.predict(self.table([row for rows in x for row in rows]))
        return np.split(labels, np.cumsum([len(rows) for rows in x])[:-1])

    def encode_response(self, output: Any) -> Any:
        return {"predictions": output.tolist()}


if __name__ == "__main__":
    port, batch = map(int, sys.argv[1:])
    options = {"max_batch_size": batch, "batch_timeout": 0.002 if batch > 1 else 0}
    models = [Model(api_path=path, **options) for path in ("/vectors", "/records")]
    server = litserve.LitServer(models, accelerator="cpu", fast_queue=True)
    server.run("127.0.0.1", port, num_api_servers=1, log_level="error", generate_client_file=False)
