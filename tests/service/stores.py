"""Stores for tests: a folder, or a database in a throwaway PostgreSQL cluster on loopback."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import psycopg
import pytest

from service.errors import ServiceError
from service.store import Store
from tests.installing import unavailable_here
from tests.service.servers import free_port, wait_for

PASSWORD = "s3cret-of-the-store"


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(ServiceError, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value.detail


class Cluster:
    def __init__(self):
        found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
        if not any(found):
            unavailable_here("PostgreSQL")
        self.programs = Path([path for path in found if path][-1]).resolve().parent
        self.port = free_port()
        # PostgreSQL will not run as root, and no other user may enter pytest's folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="perceptron-postgres-", dir="/tmp"))
        (self.folder / "password").write_text(PASSWORD)
        self.hand_over(self.folder)
        options = ["--no-sync", "--username=tester", "--auth=password", "--pwfile=password"]
        assert self._run("initdb", "-D", "data", "--encoding=UTF8", *options).wait() == 0

    def hand_over(self, folder):
        if self.user:
            shutil.chown(folder, self.user)

    def url(self, database="postgres"):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            return connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder, "-c", "fsync=off"]
        self.process = self._run("postgres", "-D", "data", *options)
        wait_for(self._answers)

    def crash(self):
        """Stop with no checkpoint, so that the next start has to replay the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextlib.contextmanager
    def down(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def paused(self):
        """Its connections stay open, but nothing answers."""
        main = psutil.Process(self.process.pid)
        main.suspend()
        processes = [main, *main.children()]
        try:
            for process in processes:
                process.suspend()
            yield
        finally:
            for process in processes:
                process.resume()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError):
            return self.execute("SELECT 1")

    def _run(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            command = [self.programs / program, *arguments]
            return subprocess.Popen(
                command, cwd=self.folder, user=self.user, stdout=log, stderr=log
            )


@contextlib.contextmanager
def running_cluster():
    cluster = Cluster()
    cluster.start()
    try:
        yield cluster
    finally:
        cluster.crash()
        shutil.rmtree(cluster.folder)


@pytest.fixture(scope="session")
def postgres():
    with running_cluster() as cluster:
        yield cluster


class Place:
    """Where a store is, and the ways in which that can go wrong."""

    def __init__(self, folder, cluster=None):
        self.cluster = cluster
        self.location = cluster.new_database() if cluster else str(folder)
        self._opened = []

    def open(self, **options):
        """Another process's view of the store."""
        self._opened.append(Store(self.location, **options))
        return self._opened[-1]

    def close(self):
        for store in self._opened:
            store.close()

    def connect(self):
        """A connection that does not go through the code under test."""
        if self.cluster:
            return contextlib.closing(psycopg.connect(self.location, autocommit=True))
        file = Path(self.location, "store.db")
        return contextlib.closing(sqlite3.connect(file, isolation_level=None))

    def execute(self, statement):
        with self.connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @contextlib.contextmanager
    def away(self):
        if self.cluster:
            with self.cluster.down():
                yield
        else:
            os.rename(self.location, f"{self.location}-away")
            try:
                yield
            finally:
                os.rename(f"{self.location}-away", self.location)

    @contextlib.contextmanager
    def locked(self):
        lock = "BEGIN; LOCK perceptron_versions, perceptron_jobs, perceptron_state"
        with self.connect() as connection:
            connection.execute(lock if self.cluster else "BEGIN EXCLUSIVE")
            yield


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path, monkeypatch):
    cluster = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    place = Place(tmp_path / "store", cluster)
    yield place
    place.close()


@pytest.fixture
def store(place):
    return place.open()


@pytest.fixture
def small_disk():
    """A real file system of 8 MiB."""
    folder = tempfile.mkdtemp(prefix="perceptron-disk-", dir="/tmp")
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", folder]
    try:
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("needs the right to mount a file system")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)
    finally:
        os.rmdir(folder)


@contextlib.contextmanager
def filled(disk, leave=0):
    """Take all but `leave` bytes of the disk."""
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - leave))
    try:
        yield
    finally:
        ballast.unlink()
