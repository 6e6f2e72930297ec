"""The parts of the service that answer a request."""

import asyncio
import os
from collections.abc import Callable
from itertools import count
from typing import Any

from model_core.columns.examples import Features
from model_core.options import Limits, ReadOptions
from model_core.tables.formats import AnyOptions
from model_core.tables.table import Table
from service.api import tasks
from service.api.http.metrics import Meters
from service.api.http.replies import Reply
from service.api.recorder import Recorder
from service.api.uploads.spool import discard, new_path
from service.catalog import Catalog
from service.errors import ServiceError
from service.jobs.runner import Runner
from service.logs import RequestLog, logger
from service.model_file import store_of_file
from service.monitoring.traffic import Traffic
from service.names import DEFAULT_MODEL, Reference
from service.records import Job, Loaded
from service.registry import Registry
from service.settings import Settings
from service.store import Store
from service.uploads import IN_MEMORY, Reader, Upload, tightened


class Service:
    """What one app holds. Nothing is opened until it is used: a mounted app has no lifespan."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.light_limits = tightened(self.limits, max_bytes=2 * IN_MEMORY, max_cells=200_000)
        """What may be worked on without leaving the event loop."""
        self.lighter_limits = tightened(self.light_limits, max_cells=10_000)
        """The same, for an answer that makes a Python object of each cell."""
        self._formats_met: set[str] = set()
        self.reader = Reader(self.limits, settings.data_root, settings.dask_scheduler)
        self.meters = Meters()
        self.request_log = RequestLog()
        file = settings.model_file
        self.store = store_of_file(file, settings) if file else Store(settings.store)
        self._names = {DEFAULT_MODEL: settings.model_name} if file else {}
        self.registry = Registry(self.store, settings.cache_size)
        self.traffic = Traffic(self.store, settings.keep_days)
        self.recorder = Recorder(self.store)
        preload = ["service.api.tasks", *([] if file else ["service.retraining"])]
        self.runner = Runner(self.store, settings, preload=preload, on_finish=self._job_ended)
        self.request_ids = map(f"{os.urandom(6).hex()}-%x".encode().__mod__, count(1))

    async def load(self, name: str, reference: Reference) -> Loaded:
        name = self._names.get(name, name)
        return self.registry.cached(name, reference) or await self.registry.get(name, reference)

    def catalog(self, request_id: str) -> Catalog:
        def load(name: str, reference: Reference) -> Loaded:
            return self.registry.load(self._names.get(name, name), reference)

        return Catalog(self.store, self.limits, load, self.runner.run, request_id)

    def require_store(self) -> None:
        if self.settings.model_file:
            raise ServiceError(
                "read_only",
                "This server has one model file and no store, so it cannot train, record, compare "
                "versions or change anything. Use a server that was started without --model-file.",
            )

    def count_traffic(
        self, loaded: Loaded, reply: Reply, features: Features | None, first: int = 0
    ) -> None:
        """`features` holds the reply's rows from `first` on, or a child's sample of them."""
        if features is not None and reply.rows and self.settings.count_traffic:
            self.traffic.add(loaded, reply.rows, reply.predicted, features, first)

    async def read_light(
        self, upload: Upload, kind: str, request: type[AnyOptions], limits: Limits
    ) -> tuple[Table, AnyOptions]:
        if kind in self._formats_met:
            return upload.read(request, limits)
        # The first body of a format imports its reader, which is slow.
        read = await asyncio.to_thread(upload.read, request, limits)
        self._formats_met.add(kind)
        return read

    async def read_options(self, upload: Upload, options_type: type[AnyOptions]) -> AnyOptions:
        """All of a request's options. Some may be in its body, however large that is."""
        if not upload.may_hold_options() or upload.light_format():
            return upload.read_options(options_type, self.limits)
        return await self.runner.call(upload.read_options, options_type, self.limits)

    async def reply_from_child(
        self, task: Callable[..., Reply], *args: Any, is_long: bool = False
    ) -> Reply:
        if (path := await new_path(self.store)) is None:
            return await self.runner.call(task, *args, is_long=is_long)
        try:
            return await self.runner.call(tasks.spooled, path, task, *args, is_long=is_long)
        except BaseException:
            discard(path)
            raise

    async def answer(
        self, operation: tasks.Operation, upload: Upload, request: type[ReadOptions]
    ) -> Reply:
        """The reply of `operation(rows, options, limits)`. A `source` may take as long as a job."""
        arguments = operation, self.reader, upload, request
        return await self.reply_from_child(tasks.answer, *arguments, is_long=bool(upload.source))

    def open(self) -> None:
        """Get ready ahead of the first request. A store that is away may yet come back."""
        self.traffic.start()
        try:
            self.store.check()
            self.store.jobs.fail_lost()  # A killed server leaves jobs and spool files.
            # With no model, a training comes first. With some, a child may never be needed.
            if not self.store.models.page(1, 0).total:
                self.runner.warm()
        except ServiceError as error:
            logger.error("The service is not ready. %s", error)

    async def close(self) -> None:
        await asyncio.to_thread(self.runner.close)
        await asyncio.to_thread(self.recorder.close)
        await asyncio.to_thread(self.traffic.close)
        self.registry.close()
        self.store.close()
        self.request_log.flush()

    def _job_ended(self, job: Job) -> None:
        self.meters.count_job(job.kind, job.status)
        fields = job.model_dump(include={"kind", "model", "version", "status"})
        code = job.error and job.error.code
        logger.info("job ended", extra={"fields": {"job": job.id, **fields, "code": code}})
