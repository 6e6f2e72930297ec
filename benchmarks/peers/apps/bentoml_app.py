"""BentoML, with its access log and metrics off."""

from typing import Any

import bentoml
import joblib
import numpy as np
import pandas as pd


@bentoml.service(workers=1, logging={"access": {"enabled": False}}, metrics={"enabled": False})
class Models:
    def __init__(self) -> None:
        self.on_vectors = joblib.load("vectors.joblib")
        self.on_records = joblib.load("records.joblib")

    @bentoml.api
    async def vectors(self, features: list[list[float]]) -> dict[str, list[int]]:
        return {"predictions": self.on_vectors.predict(np.array(features)).tolist()}

    @bentoml.api
    async def records(self, features: list[dict[str, Any]]) -> dict[str, list[int]]:
        return {"predictions": self.on_records.predict(pd.DataFrame(features)).tolist()}
