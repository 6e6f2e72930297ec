"""FastAPI + the TF-IDF pipeline. The route is async, which spares each call a thread."""

import joblib
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
pipeline = joblib.load("text.joblib")


class Messages(BaseModel):
    features: list[dict[str, str]]


@app.post("/predict")
async def predict(body: Messages) -> dict[str, list[int]]:
    return {"predictions": pipeline.predict([row["text"] for row in body.features]).tolist()}
