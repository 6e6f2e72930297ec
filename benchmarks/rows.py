"""A row of results: our figure, the peers', and whether the target is met."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

HIGHER_IS_BETTER = {"requests/s", "score"}
MOST_SLOWER = 0.05
"""Seconds. A call that is further behind its peer is flagged."""


class NotRun(Exception):
    """Something that a row or a peer needs is absent."""


@dataclass
class Row:
    name: str
    unit: str
    ours: float | None = None
    peers: dict[str, float | str] = field(default_factory=dict)
    """Each peer's figure, or why it has none."""
    stopped: list[str] = field(default_factory=list)
    """Peers that were stopped at their figure, so would have needed longer."""
    times: float | None = None
    """The target as a ratio: how many times better than the best peer."""
    at_least: float | None = None
    at_most: float | None = None
    fault: str = ""
    """How the answers disagreed, or what went wrong. It fails the row."""
    note: str = ""

    @property
    def best_peer(self) -> tuple[str, float] | None:
        figures = [(name, v) for name, v in self.peers.items() if not isinstance(v, str)]
        pick = max if self.unit in HIGHER_IS_BETTER else min
        return pick(figures, key=lambda figure: figure[1], default=None)

    @property
    def ratio(self) -> float | None:
        """Above 1 where we are ahead."""
        if not self.ours or not self.best_peer or not self.best_peer[1] or self.unit == "score":
            return None
        ratio = self.ours / self.best_peer[1]
        return ratio if self.unit in HIGHER_IS_BETTER else 1 / ratio

    @property
    def seconds_lost(self) -> float:
        """How much longer we take than the target ratio allows."""
        if self.unit != "s" or not (self.ours and self.times and self.best_peer):
            return 0
        return self.ours - self.best_peer[1] / self.times

    @property
    def far_slower(self) -> bool:
        peer = self.best_peer
        return self.unit == "s" and bool(peer and self.ours and self.ours > peer[1] + MOST_SLOWER)

    @property
    def verdict(self) -> str:
        if self.fault:
            return "FAILED"
        if self.ours is None or (self.times and self.ratio is None):
            return "not run"
        checks = [
            None if self.times is None else (self.ratio or 0) >= self.times,
            None if self.at_least is None else self.ours >= self.at_least,
            None if self.at_most is None else self.ours <= self.at_most,
        ]
        return "MISSED" if False in checks else "met" if True in checks else ""

    def show(self, value: float | None) -> str:
        if value is None:
            return ""
        if self.unit == "score":
            return f"{value:.4f}"
        value, unit = float(value), self.unit
        if unit == "s" and value < 1:
            value, unit = (value * 1e6, "µs") if value < 1e-3 else (value * 1e3, "ms")
        return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"

    def show_peer(self, name: str) -> str:
        figure = self.peers[name]
        if isinstance(figure, str):
            return f"{name}: {figure}"
        return f"{name}: {'over ' * (name in self.stopped)}{self.show(figure)}"

    @property
    def shown_peers(self) -> str:
        """Every peer. Those stopped behind the best are only named."""
        best = self.best_peer[0] if self.best_peer else None
        behind = [name for name in self.stopped if name != best]
        shown = [self.show_peer(name) for name in self.peers if name not in behind]
        return "; ".join(shown + [f"slower, so stopped: {', '.join(behind)}"] * bool(behind))

    @property
    def shown_ratio(self) -> str:
        if self.ratio is None or self.best_peer is None:
            return ""
        return f"{'over ' * (self.best_peer[0] in self.stopped)}{self.ratio:.2f}×"

    @property
    def shown_target(self) -> str:
        parts = [
            "" if self.times is None else f"{self.times:g}×",
            "" if self.at_least is None else f"≥ {self.show(self.at_least)}",
            "" if self.at_most is None else f"≤ {self.show(self.at_most)}",
        ]
        return ", ".join(filter(None, parts))

    def __str__(self) -> str:
        target = self.shown_target and f"target {self.shown_target}"
        head = f"{self.name:<58} {self.show(self.ours):>17} {self.shown_ratio:>12}"
        details = [self.shown_peers, self.note, self.fault]
        lines = [f"{head}  {target:<20} {self.verdict}".rstrip(), *filter(None, details)]
        return "\n      ".join(lines)


def disagreement(ours: Mapping[str, Any], theirs: Mapping[str, Any], tolerance: float) -> str:
    """The fault of a row whose figures differ from the peer's, or nothing."""
    return "; ".join(
        f"{name} is {ours[name]:.6g} to the peer's {value:.6g}"
        for name, value in theirs.items()
        if not abs(ours[name] - value) <= tolerance
    )


def excuse(error: Exception) -> str:
    """What stands in for the figure of a peer that raised `error`."""
    return f"not run ({str(error).strip().splitlines()[0][:120]})"
