"""Made-up messages whose class shows in a few of their words."""

import numpy as np
import pandas as pd

TOPICS = {
    "billing": ["invoice", "refund", "charged", "receipt"],
    "delivery": ["parcel", "courier", "arrived", "tracking"],
    "login": ["password", "locked", "username", "reset"],
}
FILLER = ["please", "help", "me", "with", "the", "my", "order", "today", "thanks", "hello"]
FILLER += ["still", "again", "why", "is", "it", "not"]


def messages(rows, seed=0, topics=tuple(TOPICS), stray=0.0):
    """`stray` is the share of rows whose words are of a random topic."""
    random = np.random.default_rng(seed)
    labels = random.choice(topics, rows)
    said = np.where(random.random(rows) < stray, random.choice(topics, rows), labels)
    words = ([*random.choice(FILLER, 6), *random.choice(TOPICS[own], 2)] for own in said)
    return pd.DataFrame({"note": [" ".join(random.permutation(w)) for w in words], "y": labels})
