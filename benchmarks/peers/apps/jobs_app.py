"""FastAPI in front of the peers' jobs. The route is async, which spares each call a thread."""

import io

import numpy as np
import orjson
import pandas as pd
from fastapi import FastAPI, Request, Response

from benchmarks.peers import jobs

app = FastAPI()


@app.post("/{job}/{model}")
async def run(job: str, model: str, request: Request) -> Response:
    body, kind = await request.body(), request.headers["Content-Type"]
    if kind == "application/json":
        rows = orjson.loads(body)["features"]
        rows = pd.DataFrame(rows) if isinstance(rows[0], dict) else np.array(rows)
    elif kind == "text/csv":
        rows = pd.read_csv(io.BytesIO(body), engine="pyarrow")
    else:
        rows = pd.read_feather(io.BytesIO(body))
    return Response(jobs.to_json(getattr(jobs, job)(model, rows)), media_type="application/json")
