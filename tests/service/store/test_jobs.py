import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from model_core.reports import Progress
from service.audit import UNKNOWN
from service.errors import ServiceError
from service.records import Candidate, Idempotency, Outcome, Running
from service.store import jobs as records
from tests.service.model_files import model_file
from tests.service.stores import refused

TRAINED = Outcome({"converged": True}, Candidate(model_file()))
HALFWAY = Running(1_700_000_000, Progress(stage="fitting", fraction=0.5))
DOOMED_OWNER = """
import sys
from service.store import Store
store = Store(sys.argv[1])
(store.spool_folder() / "body").write_text("rows")
print(store.jobs.create("train", "spam")[0].id, store.spool_folder(), flush=True)
input()
"""


def test_another_process_follows_a_job_to_its_version(place):
    owner, other = place.open(), place.open()
    job, is_new = owner.jobs.create("train", "spam")
    assert (is_new, other.jobs.get(job.id).status) == (True, "queued")
    assert owner.jobs.report({job.id: HALFWAY}) == {job.id}
    seen = other.jobs.get(job.id)
    assert (seen.status, seen.progress) == ("running", HALFWAY.progress)
    owner.jobs.succeed(job.id, TRAINED, HALFWAY)
    seen = other.jobs.get(job.id)
    assert seen.result.items() > {"converged": True, "version": 1, "promoted": True}.items()
    assert (seen.status, seen.progress.fraction, seen.version) == ("succeeded", 1, 1)
    assert seen.started_at.timestamp() == HALFWAY.started_at
    assert other.jobs.cancel(job.id) == seen


def test_saving_twice_makes_one_version(store):
    job, _ = store.jobs.create("train", "spam")
    assert store.jobs.succeed(job.id, TRAINED) == store.jobs.succeed(job.id, TRAINED)
    assert store.models.get("spam").versions == 1


def test_a_cancelled_job_cannot_save(place):
    owner, other = place.open(), place.open()
    job, _ = owner.jobs.create("train", "spam")
    assert other.jobs.cancel(job.id).status == "cancelled"
    assert owner.jobs.report({job.id: HALFWAY}) == set()
    assert owner.jobs.succeed(job.id, TRAINED).status == "cancelled"
    assert owner.models.page().total == 0


def test_lists_are_newest_first_and_filtered(store):
    ids = [store.jobs.create("train", name)[0].id for name in ("a", "b", "a")]
    store.jobs.succeed(ids[0], TRAINED)
    store.jobs.fail(ids[1], ServiceError("one_class", "Only \0 here."))
    assert [job.id for job in store.jobs.page().items] == ids[::-1]
    assert [job.result for job in store.jobs.page(model="a").items] == [None, None]
    [failed] = store.jobs.page(status="failed").items
    assert (failed.error.status, failed.error.detail) == (422, "Only \0 here.")
    assert store.jobs.counts() == {"queued": 1, "failed": 1, "succeeded": 1}
    assert store.jobs.page(model="\0").total == 0
    for unknown in ("0" * 32, "\0"):
        with refused("job_not_found"):
            store.jobs.cancel(unknown)


def test_a_killed_neighbours_job_fails_at_once_and_its_files_go(
    place, store, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(records, "LEASE_SECONDS", 1e6)
    command = [sys.executable, "-c", DOOMED_OWNER, place.location]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as owner:
        id, folder = owner.stdout.readline().split()
        assert store.jobs.get(id).status == "queued"
        assert Path(folder, "body").exists()
        owner.kill()
    job = store.jobs.get(id)
    assert (job.status, job.error.code) == ("failed", "job_lost")
    assert list(Path(folder).parent.glob("process-*")) == []


def test_a_silent_job_fails_unless_its_owner_is_seen_to_be_alive(place, monkeypatch):
    owner, other = place.open(), place.open()
    job, _ = owner.jobs.create("train", "spam")
    monkeypatch.setattr(records, "LEASE_SECONDS", -1)
    assert other.jobs.get(job.id).status == "queued"
    owner.database.workspace.close()  # Now it might be on any host.
    assert other.jobs.get(job.id).error.code == "job_lost"
    assert owner.jobs.succeed(job.id, TRAINED).status == "failed"
    assert other.models.page().total == 0


def test_reporting_renews_the_lease(place):
    owner, other = place.open(), place.open()
    job, _ = owner.jobs.create("train", "spam")
    place.execute("UPDATE perceptron_jobs SET seen_at = 0")
    owner.jobs.report({job.id: None})
    assert place.execute("SELECT seen_at FROM perceptron_jobs")[0][0] >= job.created_at.timestamp()
    assert other.jobs.get(job.id).status == "queued"


def test_one_key_gets_one_job_however_many_ask(place):
    stores, asked = [place.open() for _ in range(6)], Idempotency("key\0", "request")
    with ThreadPoolExecutor(6) as threads:
        created = list(threads.map(lambda one: one.jobs.create("train", "m", asked), stores))
    assert len({job.id for job, _ in created}) == 1
    assert sum(is_new for _, is_new in created) == 1
    with refused("idempotency_key_reused"):
        stores[0].jobs.create("train", "m", Idempotency("key\0", "another request"))


def test_a_key_whose_job_came_to_nothing_is_free_again(store):
    first, _ = store.jobs.create("train", "m", Idempotency("key", "request"))
    store.jobs.cancel(first.id)
    assert store.jobs.create("train", "m", Idempotency("key", "mended request"))[1]


def test_deleting_a_model_ends_its_jobs_even_before_its_first_version(place):
    owner, other = place.open(), place.open()
    first, _ = owner.jobs.create("train", "spam")
    unrelated, _ = owner.jobs.create("train", "other")
    other.models.delete("spam")
    assert owner.jobs.report({first.id: HALFWAY, unrelated.id: None}) == {unrelated.id}
    ended = owner.jobs.succeed(first.id, TRAINED)
    assert ended.status == "cancelled" and "deleted" in ended.error.detail
    with refused("model_not_found"):
        other.models.delete("spam")


def test_a_training_that_is_no_job_does_not_undo_a_deletion(store):
    store.models.add("spam", model_file())
    before = store.history.deletions("spam")
    store.models.delete("spam")
    with refused("job_cancelled", "deleted"):
        store.models.add_trained("spam", TRAINED.candidate, UNKNOWN, before)
    assert store.models.add_trained("spam", TRAINED.candidate, UNKNOWN, before + 1)[0] == 2


def test_a_key_never_reports_a_version_that_is_gone(store):
    asked = Idempotency("key", "request")
    store.jobs.succeed(store.jobs.create("train", "spam", asked)[0].id, TRAINED)
    store.models.add("spam", model_file())
    assert store.jobs.earlier(asked).version == 1
    store.models.delete_version("spam", 1)
    with refused("conflict", "version 1 of 'spam', which has since been deleted"):
        store.jobs.create("train", "spam", asked)


def test_old_jobs_are_forgotten_but_not_active_ones_or_fresh_keys(place, store, monkeypatch):
    monkeypatch.setattr(records, "KEEP_COUNT", 1)
    active, _ = store.jobs.create("train", "m")
    keyed, _ = store.jobs.create("train", "m", Idempotency("key", "request"))
    plain = [store.jobs.create("train", "m")[0] for _ in range(3)]
    for job in [keyed, *plain]:
        store.jobs.succeed(job.id, TRAINED)

    def left_after(seconds):
        for moment in ("created_at", "finished_at"):
            place.execute(f"UPDATE perceptron_jobs SET {moment} = {moment} - {seconds}")
        store.jobs.create("train", "other")
        return {job.id for job in store.jobs.page(model="m").items}

    assert len(left_after(0)) == 5
    assert left_after(3600) == {active.id, keyed.id}
    assert left_after(8 * 24 * 3600) == {active.id}
    assert store.models.get("m").versions == 4
