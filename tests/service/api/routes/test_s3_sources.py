"""A real server, with and without a Dask worker, whose data root is a bucket on moto's server.

s3fs and moto need an older dateutil than the project pins, so `.ci/run` installs them apart.
"""

import io
import os

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from tests.service.api.checks import ok, refused, train
from tests.service.servers import free_port, running

pytest.importorskip("s3fs")
boto3 = pytest.importorskip("boto3")
moto_server = pytest.importorskip("moto.server")


class Bucket:
    def __init__(self):
        self.port = free_port()
        self.env = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        self.server = moto_server.ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self.server.start()

    def put(self, key, body=b""):
        self.client.put_object(Bucket="tables", Key=f"root/{key}", Body=body)


@pytest.fixture(scope="module")
def bucket():
    bucket = Bucket()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in bucket.env.items():
            patch.setenv(name, value)
        bucket.start()
        bucket.client = boto3.Session().client("s3", endpoint_url=bucket.env["AWS_ENDPOINT_URL"])
        bucket.client.create_bucket(Bucket="tables")
        yield bucket
        bucket.server.stop()


@pytest.fixture(scope="module", params=["local", "dask"])
def lake(request, bucket, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    settings = {"data_root": "s3://tables/root", "env": bucket.env}
    if request.param == "local":
        with running(folder, **settings) as server:
            yield server.client
        return
    with (
        LocalCluster(
            n_workers=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            env=bucket.env,
        ) as cluster,
        running(folder, dask_scheduler=cluster.scheduler_address, **settings) as server,
    ):
        yield server.client


def parquet(rows, **constants):
    random, file = np.random.default_rng(rows), io.BytesIO()
    columns = {"a": random.normal(size=rows), "label": random.integers(0, 2, rows)}
    pd.DataFrame(columns | constants).to_parquet(file)
    return file.getvalue()


def trained_on(lake, name, source):
    return train(lake, name, b"", source=source, target="label", test_size=0)


def test_each_call_sees_the_files_as_they_are_now(lake, bucket, name):
    for file, rows, total in [("a", 100, 100), ("b", 200, 300), ("a", 700, 900)]:
        bucket.put(f"{name}/{file}.parquet", parquet(rows))
        assert trained_on(lake, name, f"{name}/*.parquet")["rows"]["train"] == total


def test_partitions_are_read_and_markers_and_drafts_are_not(lake, bucket, name):
    for marker in ("", "/", "/_SUCCESS", "/region=north/", "/region=north_$folder$", "/0.parquet"):
        bucket.put(name + marker)
    bucket.put(f"{name}/region=north/0.parquet", parquet(100, label=1))
    bucket.put(f"{name}/region=south/0.parquet", parquet(200, label=0))
    bucket.put(f"{name}/_temporary/0/region=south/0.parquet", parquet(50, label=1))
    answer = trained_on(lake, name, name)
    assert (answer["rows"]["train"], answer["feature_names"]) == (300, ["a", "region"])
    assert answer["metrics"]["train"]["accuracy"] == 1


def test_a_delta_table_and_a_missing_folder_are_refused(lake, bucket, name):
    bucket.put(f"{name}/year=1/0.parquet", parquet(100))
    bucket.put(f"{name}/_delta_log/0.json", b"{}")
    for source, why in [(name, "Delta"), (f"{name}/year=1", "Delta"), ("none/*", "No file")]:
        answer = lake.post("/train", json={"source": source, "target": "label"})
        assert why in refused(answer, 422, "invalid_source")


def test_an_outage_is_a_503_and_the_call_works_after_it(lake, bucket, name):
    bucket.put(f"{name}/0.parquet", parquet(100))
    body = {"model": name, "source": name, "target": "label"}
    bucket.server.stop()
    try:
        answer = lake.post("/train", json=body)
    finally:
        bucket.start()
    assert str(bucket.port) not in refused(answer, 503, "source_unavailable")
    assert answer.headers["retry-after"] == "5"
    ok(lake.post("/train", json=body), 201)
