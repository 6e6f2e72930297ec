"""Write tickets.csv: made-up support tickets, of which about one in fifteen is escalated."""

import csv
import math
import random
from datetime import datetime, timedelta
from pathlib import Path

# Each phrase, and what it adds to the log-odds of an escalation.
PROBLEMS = {
    "I was charged twice for my {}": 2.0,
    "my {} stopped working after the update": 1.2,
    "I cannot log in to see my {}": 0.4,
    "my {} has not arrived": 0.8,
    "how do I change my {}": -1.5,
    "please send a receipt for my {}": -2.0,
    "I have a question about my {}": -1.2,
}
ENDINGS = {
    "": 0.0,
    ". Thanks for your help": -1.0,
    ". No hurry": -2.0,
    ". This is the third time I have asked": 2.5,
    ". I will cancel if it is not fixed today": 3.0,
}
OPENINGS = ["", "Hello, ", "Hi team, ", "Good morning, "]
THINGS = ["order", "subscription", "router", "phone", "gift card", "tablet"]


def ticket(number: int, draw: random.Random) -> list[object]:
    opened = datetime(2026, 1, 1) + timedelta(minutes=draw.randrange(180 * 24 * 60))
    plan = draw.choices(["free", "plus", "business"], [5, 3, 2])[0]
    problem, ending = draw.choice([*PROBLEMS]), draw.choices([*ENDINGS], [8, 4, 2, 1, 1])[0]
    message = draw.choice(OPENINGS) + problem.format(draw.choice(THINGS)) + ending
    hours = round(draw.expovariate(1 / 6), 1)
    log_odds = -5.2 + PROBLEMS[problem] + ENDINGS[ending] + 1.8 * (opened.weekday() >= 5)
    log_odds += 3.5 * (plan == "business" and hours > 6)
    escalated = "yes" if draw.random() < 1 / (1 + math.exp(-log_odds)) else "no"
    return [f"T{number:04}", f"{opened:%Y-%m-%d %H:%M}", plan, hours, message, escalated]


if __name__ == "__main__":
    draw = random.Random(0)
    with Path(__file__).with_name("tickets.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["ticket", "opened", "plan", "hours_waited", "message", "escalated"])
        writer.writerows(ticket(number, draw) for number in range(1, 2001))
