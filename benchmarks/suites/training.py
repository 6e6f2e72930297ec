"""Training from raw arrays on two cores, beside each peer's scaler and fit."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import model_core
import model_core.library  # Imported once, before the contenders' processes fork.
from benchmarks.forks import apart
from benchmarks.memory import MIB, added_memory
from benchmarks.peers import solvers
from benchmarks.problems import SHAPES, Problem, problem_of
from benchmarks.race import Race
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.timing import once, timed

L2 = {"logistic": 1e-4, "hinge": 1e-3, "perceptron": 0.0}
EPOCHS = 5
COLD_ROWS = (
    "import sys, numpy as np; X = np.random.default_rng(0).normal(size=(10_000, 8));"
    "y = (X.sum(axis=1) + np.sin(X[:, 0] * 99) > 2).astype(int);"
)
COLD_OURS = (
    "import model_core; model_core.train(X, y, terms='linear').predict(X);"
    "assert 'numba' not in sys.modules, 'a linear call loaded the compiler'"
)
COLD_PEER = (
    "from sklearn.linear_model import LogisticRegression as Model;"
    "from sklearn.preprocessing import scale; X = scale(X); Model().fit(X, y).predict(X)"
)


def measure(run: Run) -> None:
    for loss in ("logistic", "hinge"):
        for shape in SHAPES:
            run.case(f"{loss}, {shape}", to_optimum, loss, shape)
    for loss in L2:
        rows = [r for shape in SHAPES for r in run.case(f"SGD {loss}, {shape}", sgd, loss, shape)]
        if len(rows) == len(SHAPES):
            run.add(geometric_mean(f"SGD {loss}, geometric mean", rows))
    for shape in SHAPES:
        run.case(f"linear call, {shape}", linear_call, shape)
    for shape in ("tall", "wide"):
        run.case(f"peak memory, {shape}", peak_memory, shape)
    for words in ("Zipf", "uniform"):
        run.case(f"sparse, {words} columns", sparse_call, words)
    run.case("cold start: import, train and predict", cold_start)


def to_optimum(run: Run, name: str, loss: str, shape: str) -> Iterator[Row]:
    problem = problem_of(shape, run.seed, run.quick)
    race = Race(problem, loss, L2[loss], run.size(0.25, 0.02), run.size(6, 1.5), run.rounds)
    row = Row(name, "s", times=4 if (loss, shape) == ("logistic", "tall") else 2)
    if loss == "hinge":
        yield race.run(row, solvers.HINGE, solvers.HINGE["LinearSVC"], 1e-4)
    else:
        peers = solvers.LOGISTIC if problem.y.max() == 1 else solvers.SOFTMAX
        yield race.run(row, peers, peers["scikit-learn newton-cholesky"], 1e-7)


def sgd(run: Run, name: str, loss: str, shape: str) -> Iterator[Row]:
    problem, l2, budget = problem_of(shape, run.seed, run.quick), L2[loss], run.size(0.25, 0.02)
    # scikit-learn's SGD has no softmax, so both sides train one unit for each class.
    options = {"loss": loss, "l2": l2, "epochs": EPOCHS, "multiclass": "ovr"}
    # One order of the rows can be lucky, so each turn has its own.
    seeds = range(run.seed, run.seed + min(run.rounds, 3))
    turns = []
    for seed in seeds:
        estimator = solvers.by_sgd(loss, l2, EPOCHS, seed)
        seconds, model = apart(timed, partial(problem.fit_ours, **options, seed=seed), budget)
        fit_peer = partial(problem.fit_peer, estimator)
        peer_seconds, weights = apart(partial(timed, fit_peer, budget, loaded=True))
        results = (problem.objective(w, loss, l2) for w in (problem.weights_of(model), weights))
        turns.append((seconds, peer_seconds, *results))
    seconds, peer_seconds, ours, theirs = map(statistics.median, zip(*turns, strict=True))
    row = Row(name, "s", seconds, {type(estimator).__name__: peer_seconds})
    row.note = f"{'error rate' if loss == 'perceptron' else 'objective'} {ours:.4f} to {theirs:.4f}"
    row.fault = "" if ours <= theirs * 1.001 else "our result is worse"
    yield row


def geometric_mean(name: str, rows: list[Row]) -> Row:
    figures = [(row.ours, *row.best_peer) for row in rows if row.ours and row.best_peer]
    if len(figures) < len(rows):
        return Row(name, "s", note="it needs every shape")
    ours, names, theirs = zip(*figures, strict=True)
    mean, fault = statistics.geometric_mean, next((row.fault for row in rows if row.fault), "")
    return Row(name, "s", mean(ours), {names[0]: mean(theirs)}, times=3, fault=fault)


def linear_call(run: Run, name: str, shape: str) -> Iterator[Row]:
    problem = problem_of(shape, run.seed, run.quick)
    train = partial(model_core.train, problem.X, problem.y, terms="linear")
    seconds, model = apart(timed, train, run.size(0.5, 0.02))
    yield Row(name, "s", seconds, fault="" if model.report.converged else "it did not converge")


def peak_memory(run: Run, name: str, shape: str) -> Iterator[Row]:
    problem, l2 = problem_of(shape, run.seed, run.quick), L2["logistic"]

    def share(fit: Callable[[Problem], object]) -> float:
        fit(problem.warm_up())
        return added_memory(partial(fit, problem)) * MIB / problem.X.nbytes

    peer = "scikit-learn lbfgs"
    theirs = apart(share, lambda p: p.fit_peer(solvers.LOGISTIC[peer](len(p.y), l2, 1e-4)))
    ours = apart(share, lambda p: p.fit_ours(l2=l2))
    yield Row(name, "× the matrix", ours, {peer: theirs}, at_most=1.2)
    default = apart(share, lambda p: model_core.train(p.X, p.y, terms="linear"))
    yield Row(f"{name}, linear call", "× the matrix", default, at_most=1.2)


def sparse_call(run: Run, name: str, words: str) -> Iterator[Row]:
    """Our default call, with its test rows and its refit, beside one default fit of each peer."""
    rows, width = run.size((200_000, 2**20), (2000, 2**13))
    random = np.random.default_rng(run.seed)
    luck = random.random(rows * 30)
    ranks = (width**luck - 1 if words == "Zipf" else width * luck).astype(np.int32)
    columns, starts = random.permutation(width)[ranks], np.arange(rows + 1) * 30
    X = csr_array((np.ones(len(luck)), columns.astype("i4"), starts.astype("i4")), (rows, width))
    X.sum_duplicates()
    scores = X @ random.normal(size=width)
    y = (random.logistic(scores - np.median(scores), 2) > 0).astype(int)
    row, ours = Row(name, "s", times=1), partial(model_core.train, X, y)
    for solver in ("lbfgs", "newton-cg", "liblinear"):
        fit = partial(LogisticRegression(solver=solver, dual=solver == "liblinear").fit, X, y)
        row.peers[f"scikit-learn {solver}"] = apart(once, fit)[0]
    row.ours = apart(once, ours)[0]
    yield row
    yield Row(f"{name}, added memory", "MiB", apart(added_memory, ours), at_most=500e6 / MIB)


def cold_start(run: Run, name: str) -> Iterator[Row]:
    def seconds(code: str) -> float:
        command = [sys.executable, "-c", COLD_ROWS + code]
        return timed(partial(subprocess.run, command, check=True), run.size(2, 0))[0]

    yield Row(name, "s", seconds(COLD_OURS), {"scikit-learn": seconds(COLD_PEER)})
