"""A race to the optimum, in which each peer gets the loosest tolerance that arrives."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks.forks import Overtime, apart, stream_apart, time_cap
from benchmarks.peers.solvers import FASTER_ALONE, Solver
from benchmarks.problems import Problem, Weights
from benchmarks.rows import NotRun, Row, excuse
from benchmarks.timing import LONG_SECONDS, in_turns, once, timed

CLOSE_ENOUGH = 1e-4
TOLERANCES = [10.0**-power for power in range(2, 9)]


@dataclass
class Race:
    problem: Problem
    loss: str
    l2: float
    budget: float
    """Seconds of repeated fits behind each figure."""
    cap: float
    """Seconds that one fit of a peer may take."""
    rounds: int
    reached: list[float] = field(default_factory=list)
    """The objective of every fit by a peer."""
    arrivals: dict[str, tuple[Solver, float, int]] = field(default_factory=dict)
    """The tolerance and threads with which each peer arrived."""

    def run(self, row: Row, solvers: dict[str, Solver], referee: Solver, strict: float) -> Row:
        """Fill in `row`. `referee`, at the tolerance `strict`, looks for the optimum untimed."""
        row.ours, ours = apart(self._time_ours)
        with contextlib.suppress(Overtime):
            self.reached.append(apart(self._attempt, referee, strict, self.cap)[1])
        self._enter_all(row, solvers, [ours])
        if not self.reached:
            row.fault = "no peer finished a fit, so our objective is unchecked"
            return row
        if not row.best_peer:  # None can match our objective: time them to the best of theirs.
            self._enter_all(row, solvers, [])
        ours = max([ours, *self._run_final(row)])
        excess = ours / min(self.reached) - 1
        row.note = f"{self.problem}; our objective is {excess:+.0e} from the peers' best"
        row.fault = "" if excess <= CLOSE_ENOUGH else "we stopped short of the optimum"
        return row

    def _run_final(self, row: Row) -> list[float]:
        """Time us and the two fastest peers afresh, in turns. Gives our objective, if we ran."""
        times = {name: time for name, time in row.peers.items() if isinstance(time, float)}
        finalists = sorted(self.arrivals, key=times.__getitem__)[:2]
        if not finalists:
            return []
        peers = [partial(apart, self._time_peer, *self.arrivals[name]) for name in finalists]
        rounds = self.rounds if times[finalists[0]] < 0.2 else min(self.rounds, 3)
        (row.ours, ours), *theirs = in_turns([partial(apart, self._time_ours), *peers], rounds)
        for name, (seconds, objective) in zip(finalists, theirs, strict=True):
            row.peers[name] = seconds
            self.reached.append(objective)
        return [ours]

    def _enter_all(self, row: Row, solvers: dict[str, Solver], known: list[float]) -> None:
        for name, solver in solvers.items():
            goal = min(known + self.reached) * (1 + CLOSE_ENOUGH)
            if name.endswith(FASTER_ALONE):
                self._enter(row, f"{name} (1 thread)", solver, goal, threads=1)
            self._enter(row, name, solver, goal, threads=2)

    def _enter(self, row: Row, name: str, solver: Solver, goal: float, threads: int) -> None:
        cap = min(self.cap, 1.25 * row.best_peer[1] + 0.03) if row.best_peer else self.cap
        self.arrivals.pop(name, None)
        row.peers[name] = f"never within {CLOSE_ENOUGH:g}"
        try:
            solver(1, self.l2, 1)  # Installs and imports it once for all the races.
            fits = stream_apart(partial(self._search, solver, goal, cap, threads))
            for seconds, objective, tolerance in fits:
                self.reached.append(objective)
                if objective <= goal:
                    row.peers[name], self.arrivals[name] = seconds, (solver, tolerance, threads)
        except Overtime:
            if isinstance(row.peers[name], str):
                row.peers[name] = cap
                row.stopped.append(name)
        except (NotRun, RuntimeError, ImportError) as error:
            row.peers[name] = excuse(error)

    def _objective(self, weights: Weights) -> float:
        return self.problem.objective(weights, self.loss, self.l2, self.loss == "logistic")

    def _time_ours(self) -> tuple[float, float]:
        fit = partial(self.problem.fit_ours, loss=self.loss, l2=self.l2)
        seconds, model = timed(fit, self.budget)
        return seconds, self._objective(self.problem.weights_of(model))

    def _time_peer(self, solver: Solver, tolerance: float, threads: int) -> tuple[float, float]:
        self._load(solver, threads)
        seconds, weights = timed(partial(self._fit, solver, tolerance), self.budget, loaded=True)
        return seconds, self._objective(weights)

    def _load(self, solver: Solver, threads: int) -> None:
        threadpool_limits(threads)
        few = self.problem.warm_up()
        few.fit_peer(solver(len(few.y), 1.0, TOLERANCES[0]))

    def _fit(self, solver: Solver, tolerance: float) -> Weights:
        return self.problem.fit_peer(solver(len(self.problem.y), self.l2, tolerance))

    def _attempt(self, solver: Solver, tolerance: float, cap: float) -> tuple[float, float]:
        with time_cap(cap):
            seconds, weights = once(partial(self._fit, solver, tolerance))
        return seconds, self._objective(weights)

    def _search(
        self, solver: Solver, goal: float, cap: float, threads: int
    ) -> Iterator[tuple[float, float, float]]:
        """Each fit's time, objective and tolerance. The last one that reaches `goal` counts."""
        self._load(solver, threads)
        for tolerance in TOLERANCES:
            seconds, objective = self._attempt(solver, tolerance, cap)
            yield seconds, objective, tolerance
            if objective <= goal:
                break
        else:
            return
        if (looser := self._attempt(solver, 3 * tolerance, cap))[1] <= goal:
            tolerance *= 3
            yield *looser, tolerance
        if seconds < LONG_SECONDS:  # One short fit is too noisy to choose the finalists by.
            yield *self._time_peer(solver, tolerance, threads), tolerance
