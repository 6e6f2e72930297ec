"""FastAPI + scikit-learn. The routes are async, which spares each call a thread."""

import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
on_vectors, on_records = joblib.load("vectors.joblib"), joblib.load("records.joblib")


class Vectors(BaseModel):
    features: list[list[float]]


class Records(BaseModel):
    features: list[dict[str, float | str]]


class Answer(BaseModel):
    predictions: list[int]


@app.post("/vectors")
async def vectors(body: Vectors) -> Answer:
    return Answer(predictions=on_vectors.predict(np.array(body.features)).tolist())


@app.post("/records")
async def records(body: Records) -> Answer:
    return Answer(predictions=on_records.predict(pd.DataFrame(body.features)).tolist())
