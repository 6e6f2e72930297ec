import os

import pytest

from model_core import cgroups

V1 = "4:memory:/docker/id\n3:cpu,cpuacct:/docker/id\n0::/\n"
V1_CPU = {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "50000\n"}
UNIT = {"slice/cpu.max": "50000 100000\n", "slice/unit/cpu.max": "300000 100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        (None, {}, 64, 10**6),
        ("0::/\n", {"cpu.max": "max 100000\n", "memory.max": "max\n"}, 64, 10**6),
        ("0::/\n", {"cpu.max": "150000 100000\n", "memory.max": "4096\n"}, 2, 4096),
        ("0::/\n", {"cpu.max": "9000000 100000\n", "memory.max": "2000000\n"}, 64, 10**6),
        ("0::/slice/unit\n", UNIT | {"slice/unit/memory.max": "8192\n"}, 1, 8192),
        ("0::/other\n", UNIT, 64, 10**6),
        (V1, V1_CPU | {"memory/memory.limit_in_bytes": "4096\n"}, 4, 4096),
        (V1, V1_CPU | {"cpu/cpu.cfs_quota_us": "-1\n"}, 64, 10**6),
    ],
)
def test_the_tightest_limit_holds(tmp_path, monkeypatch, membership, files, cores, memory):
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (cgroups.usable_cores(), cgroups.usable_memory(10**6)) == (cores, memory)
