import asyncio
import json
import logging
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import psutil
import pytest

from service.jobs import ledger, memory, pool
from service.jobs.runner import Runner
from service.records import ACTIVE, Idempotency
from service.settings import Settings
from service.store import Store
from tests.service.jobs import tasks
from tests.service.servers import ROOT, wait_for
from tests.service.stores import refused

ASKED = Idempotency("key", "request")
UNGUARDED_APP = """
import asyncio, os, sys, time
from service.jobs.runner import Runner
from service.settings import Settings
from service.store import Store
from tests.service.jobs import tasks
from functools import partial
from pathlib import Path

print("main ran", flush=True)
runner = Runner(Store(sys.argv[1]), Settings(job_processes=1))
print(asyncio.run(runner.call(os.getpid)), flush=True)
asyncio.run(runner.submit("train", "spam", partial(tasks.train_when, Path("never")), wait=False))
input()
"""


@pytest.fixture
def runner_on():
    runners = []

    def make(store, on_finish=None, **settings):
        runners.append(Runner(store, Settings(**settings), on_finish=on_finish))
        return runners[-1]

    yield make
    for runner in runners:
        runner.close(0)


@pytest.fixture
def local(tmp_path):
    with Store(tmp_path / "local") as store:
        yield store


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def train(runner, task=tasks.train, **options):
    return asyncio.run(runner.submit("train", "spam", task, **options))


def start(runner, gate, **options):
    return train(runner, partial(tasks.train_when, gate), wait=False, **options)


def child_of(store, job):
    """The process of a `train_when` job, once the store shows it at work."""
    wait_for(lambda: (step := store.jobs.get(job.id).progress) and step.fraction)
    return int(store.jobs.get(job.id).progress.stage)


def ended(store, job):
    wait_for(lambda: store.jobs.get(job.id).status not in ACTIVE)
    return store.jobs.get(job.id)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_jobs_run_in_one_reused_child_of_lower_priority(runner_on, store):
    on_finish, cleanup = Mock(), Mock()
    runner = runner_on(store, on_finish)
    first, second = train(runner, cleanup=cleanup), train(runner)
    assert (first.version, second.version) == (1, 2)
    assert first.result["pid"] == second.result["pid"] != os.getpid()
    assert psutil.Process(first.result["pid"]).nice() == min(os.nice(0) + 10, 19)
    assert [call.args[0] for call in on_finish.call_args_list] == [first, second]
    assert store.jobs.get(first.id) == first
    cleanup.assert_called_once_with()


def test_another_worker_sees_progress_and_cancels(runner_on, place, gate):
    runner, other, cleanup = runner_on(place.open(), job_processes=1), place.open(), Mock()
    running, queued = start(runner, gate), start(runner, gate, cleanup=cleanup)
    pid = child_of(other, running)
    assert other.jobs.cancel(queued.id).started_at is None
    wait_for(lambda: cleanup.called)
    other.jobs.cancel(running.id)
    wait_for(lambda: is_gone(pid))
    assert other.jobs.counts() == {"cancelled": 2}
    assert train(runner).version == 1


def test_a_waiting_caller_hears_of_the_cancelling(runner_on, local, gate):
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(train, runner_on(local), partial(tasks.train_when, gate))
        local.jobs.cancel(wait_for(lambda: local.jobs.page().items)[0].id)
        with refused("job_cancelled"):
            waiting.result()


def test_a_full_queue_is_refused_and_calls_go_past_it(runner_on, local, gate):
    runner, cleanup = runner_on(local, job_processes=1, job_queue=2), Mock()
    jobs = [start(runner, gate) for _ in range(3)]
    with refused("busy", "PERCEPTRON_JOB_QUEUE") as caught:
        start(runner, gate, cleanup=cleanup)
    assert (caught.value.status, cleanup.call_count, local.jobs.page().total) == (429, 1, 3)
    assert asyncio.run(runner.call(divmod, 7, 2)) == (3, 1)
    gate.touch()
    assert [ended(local, job).version for job in jobs] == [1, 2, 3]


@pytest.mark.parametrize(
    ("task", "settings", "code", "status", "reason"),
    [
        (tasks.refuse, {}, "too_many_cells", 413, "Too many cells"),
        (partial(tasks.crash, "a private cell"), {}, "job_failed", 500, "KeyError"),
        (lambda progress: None, {}, "job_failed", 500, "fault of the server"),
        (tasks.die, {}, "job_lost", 503, "signal 9"),
        (tasks.grow, {"job_memory": "200MiB"}, "out_of_memory", 413, "200 MiB"),
        (tasks.ask_too_much, {}, "out_of_memory", 413, "PERCEPTRON_JOB_MEMORY"),
    ],
)
def test_a_failed_job_says_why_and_leaves_no_version(
    runner_on, local, caplog, task, settings, code, status, reason
):
    runner = runner_on(local, **settings)
    with refused(code, reason) as caught:
        train(runner, task)
    [job] = local.jobs.page().items
    assert (job.status, job.error.status, job.error.detail) == ("failed", status, str(caught.value))
    assert "private" not in caplog.text + job.error.detail
    assert train(runner).version == 1


def test_children_that_each_fit_cannot_together_fill_the_container(
    runner_on, local, gate, monkeypatch
):
    monkeypatch.setattr(memory, "usable_memory", lambda installed: 600 * 2**20)
    # Servers that other tests keep running have children of this process too.
    others, children = set(psutil.Process().children(recursive=True)), psutil.Process.children
    monkeypatch.setattr(
        psutil.Process, "children", lambda *a, **k: [*set(children(*a, **k)) - others]
    )
    runner, task = runner_on(local), partial(tasks.hold_until, 210 * 2**20, gate)
    jobs = [train(runner, task, wait=False)]
    child_of(local, jobs[0])
    jobs.append(train(runner, task, wait=False))
    wait_for(lambda: local.jobs.counts().get("failed"))
    gate.touch()
    errors = [ended(local, job).error for job in jobs]
    assert [error.code for error in errors if error] == ["busy"]


def test_deleting_a_model_kills_its_training(runner_on, store, gate):
    runner = runner_on(store)
    train(runner)
    job = start(runner, gate)
    child = child_of(store, job)
    store.models.delete("spam")
    wait_for(lambda: is_gone(child))
    assert (ended(store, job).status, store.models.page().total) == ("cancelled", 0)


def test_a_job_is_stopped_at_the_time_limit(runner_on, local, gate):
    with refused("timed_out", "PERCEPTRON_JOB_SECONDS"):
        train(runner_on(local, job_seconds=0.2), partial(tasks.train_when, gate))
    assert local.models.page().total == 0


def test_a_child_that_grew_or_died_idle_is_replaced(runner_on, local, monkeypatch):
    monkeypatch.setattr(pool, "RETIRE_BYTES", 150 * 2**20)
    runner = runner_on(local)
    small, large = (asyncio.run(runner.call(tasks.hold, size)) for size in (1, 150 * 2**20))
    assert small == large and is_gone(large)
    idle = asyncio.run(runner.call(os.getpid))
    psutil.Process(idle).kill()
    wait_for(lambda: is_gone(idle) and not psutil.Process(idle).num_threads() > 1)
    assert asyncio.run(runner.call(os.getpid)) != idle


def test_idle_children_make_way_for_one_fresh_one(runner_on, local, gate, monkeypatch):
    monkeypatch.setattr(pool, "SPARE_SECONDS", 0.1)
    runner, others = runner_on(local), set(psutil.Process().children())
    pids = [child_of(local, job) for job in [start(runner, gate), start(runner, gate)]]
    others |= set(map(psutil.Process, pids))  # Once killed, they are listed until reaped.
    gate.touch()
    wait_for(lambda: all(map(is_gone, pids)))
    (fresh,) = wait_for(lambda: set(psutil.Process().children()) - others)
    assert asyncio.run(runner.call(os.getpid)) == fresh.pid


def test_a_call_ends_with_its_caller(runner_on, local):
    runner = runner_on(local)
    pid = asyncio.run(runner.call(os.getpid))
    with refused("too_many_cells"):
        asyncio.run(runner.call(tasks.refuse))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(runner.call(time.sleep, 1000), 0.3))
    wait_for(lambda: is_gone(pid))
    assert local.jobs.page().total == 0


def test_a_long_call_holds_up_no_other(runner_on, local):
    async def call_beside_a_long_one():
        long = asyncio.create_task(runner.call(time.sleep, 1000, is_long=True))
        await asyncio.sleep(0)
        answer = await asyncio.wait_for(runner.call(divmod, 7, 2), 60)
        assert long.cancel()
        return answer

    runner = runner_on(local, job_processes=1)
    assert asyncio.run(call_beside_a_long_one()) == (3, 1)


def test_what_libraries_say_in_a_child_keeps_to_the_logs_rules(runner_on, local, capfd):
    runner = runner_on(local)
    asyncio.run(runner.call(warnings.warn, "a private cell"))
    asyncio.run(runner.call(logging.error, "two\nlines"))
    (line,) = capfd.readouterr().err.splitlines()
    assert json.loads(line)["message"] == "two\nlines"


def test_retries_on_any_worker_get_the_one_version(runner_on, place, gate):
    store, cleanup = place.open(), Mock()
    runners = [runner_on(place.open(), job_processes=1, job_queue=0) for _ in range(2)]
    first = start(runners[0], gate, idempotency=ASKED)
    assert start(runners[0], gate, idempotency=ASKED).id == first.id
    with ThreadPoolExecutor() as threads:
        retries = [threads.submit(train, r, idempotency=ASKED, cleanup=cleanup) for r in runners]
        child_of(store, first)
        gate.touch()
    assert [retry.result().id for retry in retries] == [first.id] * 2
    assert train(runners[1], idempotency=ASKED).version == store.models.get("spam").versions == 1
    assert cleanup.call_count == 2


def test_a_waiting_retry_takes_over_from_a_lost_job(runner_on, place, gate):
    first, second = runner_on(place.open()), runner_on(store := place.open())
    lost = start(first, gate, idempotency=ASKED)
    with ThreadPoolExecutor() as threads:
        retry = threads.submit(train, second, idempotency=ASKED)
        psutil.Process(child_of(store, lost)).kill()
    assert retry.result().id != lost.id
    assert retry.result().version == store.models.get("spam").versions == 1


def test_a_job_outlasts_a_short_absence_of_the_store(runner_on, place, store, gate):
    job = start(runner_on(store), gate)
    child_of(store, job)
    with place.away():
        gate.touch()
        time.sleep(0.3)
    assert ended(store, job).version == 1


def test_a_failure_is_recorded_once_the_store_is_back(runner_on, place, store, gate, monkeypatch):
    monkeypatch.setattr(ledger, "PATIENCE_SECONDS", 0)
    on_finish = Mock()
    job = start(runner_on(store, on_finish), gate)
    child_of(store, job)
    with place.away():
        gate.touch()
        wait_for(lambda: on_finish.called)
    assert ended(store, job).error.code == "store_unavailable"
    assert store.models.page().total == 0


def test_closing_lets_jobs_finish_and_takes_no_more(runner_on, local, gate):
    runner = runner_on(local, job_processes=1)
    jobs = [start(runner, gate), start(runner, gate)]
    pid = child_of(local, jobs[0])
    gate.touch()
    runner.close(60)
    assert local.jobs.counts() == {"succeeded": 2}
    assert is_gone(pid)
    with refused("shutting_down"):
        train(runner)


def test_closing_fails_the_jobs_that_take_too_long(runner_on, local, gate):
    runner = runner_on(local, job_processes=1)
    jobs = [start(runner, gate), start(runner, gate)]
    runner.close(0)
    assert [ended(local, job).error.code for job in jobs] == ["shutting_down"] * 2


@pytest.mark.parametrize(("ending", "code"), [("exit", "shutting_down"), ("kill", "job_lost")])
def test_children_skip_main_and_end_with_an_unclosed_app(local, tmp_path, ending, code):
    script = tmp_path / "app.py"
    script.write_text(UNGUARDED_APP)
    app = subprocess.Popen(
        [sys.executable, script, str(local)],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert app.stdout.readline() == "main ran\n"
    pid = int(app.stdout.readline())
    [job] = wait_for(lambda: local.jobs.page().items)
    assert child_of(local, job) == pid
    if ending == "kill":
        app.kill()
    assert app.communicate("\n")[0] == ""
    wait_for(lambda: is_gone(pid))
    assert local.jobs.get(job.id).error.code == code
