"""Every regular expression in the source takes time in proportion to its text.

Each is tried on seeded texts in which a part of one of its own matches repeats. Only the growth
of this thread's processor time is judged, so a busy machine changes nothing.
"""

import ast
import importlib
import random
import re
import time
from pathlib import Path
from re import _parser

import pytest

ROOT = Path(__file__).parents[1]
SCANS = {"search", "findall", "finditer", "split", "sub", "subn"}
METHODS = {"match", "fullmatch", *SCANS}
CHARACTERS = "aZe019 \t\r\n\"'.,;:-_=/<>#é"
TRIES = 200
LENGTH = 2000
SECONDS_WORTH_A_LOOK = 0.0005


def uses_in(path):
    """Each pattern that the file names or spells out, with a method that it is used by."""
    source = path.read_text()
    if not re.search(r"^import re$", source, re.MULTILINE):
        return
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    names = vars(importlib.import_module(name))
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re"), method), [ast.Constant(text), *_]):
                pattern = re.compile(text)
            case ast.Attribute(ast.Name(variable), method):
                pattern = names.get(variable)
            case _:
                continue
        if isinstance(pattern, re.Pattern) and method in METHODS:
            yield pattern, "findall" if method in SCANS else method


def example(nodes, rng):
    """Text that the parsed pattern roughly matches."""
    text = ""
    for kind, value in nodes:
        match kind.name:
            case "LITERAL":
                text += chr(value)
            case "RANGE":
                text += chr(rng.choice(value))
            case "CATEGORY":
                text += {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}.get(value.name, "a")
            case "IN" if value[0][0].name != "NEGATE":
                text += example([rng.choice(value)], rng)
            case "IN" | "ANY" | "NOT_LITERAL":
                text += rng.choice(CHARACTERS)
            case "BRANCH":
                text += example(rng.choice(value[1]), rng)
            case "SUBPATTERN":
                text += example(value[-1], rng)
            case "ATOMIC_GROUP":
                text += example(value, rng)
            case "ASSERT" | "ASSERT_NOT" if rng.random() < 0.5:
                text += example(value[1], rng)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                count = min(value[0] + rng.randrange(3), value[1])
                text += "".join(example(value[2], rng) for _ in range(count))
    return text


def seconds(pattern, method, parts, length):
    start, unit, end = parts
    text = start + unit * (length // len(unit)) + end
    data = text.encode(errors="replace") if isinstance(pattern.pattern, bytes) else text
    began = time.thread_time()
    getattr(pattern, method)(data)
    return time.thread_time() - began


def slow_text(pattern, method):
    """A start, a repeated unit and an end, if 8 times the text takes over 32 times as long."""
    rng, nodes = random.Random(0), _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(TRIES):
        text = example(nodes, rng) or "a"
        first = rng.randrange(len(text))
        last = first + rng.choice([1, 1, 2, rng.randint(1, len(text))])
        parts = text[: rng.choice([0, first, first])], text[first:last], rng.choice(["", "!", "\0"])
        if seconds(pattern, method, parts, LENGTH) > SECONDS_WORTH_A_LOOK:
            short, long = (
                min(seconds(pattern, method, parts, length) for _ in range(3))
                for length in (LENGTH // 4, LENGTH * 2)
            )
            if long > 32 * short:
                return parts
    return None


@pytest.mark.parametrize("package", ["model_core", "service"])
def test_patterns_are_linear(package):
    uses = {(path.name, *use) for path in (ROOT / package).rglob("*.py") for use in uses_in(path)}
    assert len(uses) > 5
    slow = [(file, use, text) for file, *use in uses if (text := slow_text(*use))]
    assert not slow, "\n".join(map(str, slow))


@pytest.mark.parametrize(("text", "method"), [(r"-?\d+\.?\d*\Z", "match"), (r" *kr$", "findall")])
def test_a_quadratic_pattern_is_found(text, method):
    assert slow_text(re.compile(text), method)
