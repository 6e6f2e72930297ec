"""Made-up tables."""

import csv
import io

import numpy as np


def as_csv(rows, encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(encoding)


def orders(count=600, labels=("kept", "returned"), names=("price", "days", "shop", "outcome")):
    """Made-up rows whose two classes overlap."""
    random = np.random.default_rng(0)
    price, days = random.normal(50, 10, count).round(2), random.normal(5, 2, count).round(2)
    returned = (price - 50) / 10 + (days - 5) / 2 + random.normal(0, 0.8, count) > 0.9
    shops = random.choice(["north", "south", "O'Neill & $(echo sons)"], count)
    return [names, *zip(price, days, shops, np.array(labels)[returned.astype(int)], strict=True)]


def train(http, name, rows, **options):
    """A new version, whose target is the last column unless `target` names another."""
    options = {"model": name, "target": rows[0][-1], "terms": "linear", **options}
    answer = http.post("/train", params=options, content=as_csv(rows))
    assert answer.status_code == 201, answer.text
    return answer.json()
