"""Evidently's drift report, in its own environment: `drift.py REFERENCE CURRENT ROUNDS`."""

import json
import statistics
import sys
import time

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

frame = pd.read_parquet(sys.argv[1])
numbers = frame.select_dtypes("number").columns.tolist()
definition = DataDefinition(
    numerical_columns=numbers, categorical_columns=[name for name in frame if name not in numbers]
)
reference, seconds = Dataset.from_pandas(frame, definition), []
for _ in range(1 + int(sys.argv[3])):
    start = time.perf_counter()
    current = Dataset.from_pandas(pd.read_parquet(sys.argv[2]), definition)
    found = Report([DataDriftPreset(method="psi")]).run(current, reference).dict()["metrics"]
    seconds.append(time.perf_counter() - start)
psi = {each["config"]["column"]: each["value"] for each in found if "column" in each["config"]}
drifted = [name for name, value in psi.items() if value >= 0.1]
print(json.dumps({"seconds": statistics.median(seconds[1:]), "drifted": drifted}))
