"""Everything an operator can set. Each field is also the variable `PERCEPTRON_<NAME>`."""

import os
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from model_core.options import Limits

DEFAULT_PORT = 8000
PLATFORM_PORTS = ("AIP_HTTP_PORT", "SAGEMAKER_BIND_TO_PORT", "PORT")


def _default_port() -> int:
    given = (os.environ.get(name, "") for name in PLATFORM_PORTS)
    return int(next(filter(str.isdecimal, given), DEFAULT_PORT))


class Settings(BaseSettings, Limits):
    """The settings of one server. Sizes take a number of bytes, or a unit: `512MiB`, `2GB`."""

    model_config = SettingsConfigDict(
        env_prefix="PERCEPTRON_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default_factory=_default_port, ge=0, le=65535)
    """The port to listen on. Default: the one that a platform sets, as in PORT, or 8000."""
    workers: int = Field(1, ge=1)
    """Serving processes."""
    store: str = Field("./perceptron-data", min_length=1, repr=False)
    """A folder, or a `postgresql://` URL."""
    model_file: str | None = Field(
        default_factory=lambda: os.environ.get("AIP_STORAGE_URI") or None, min_length=1, repr=False
    )
    """Serve this one model, with no store: a file, or a folder that holds one."""
    model_name: str = "default"
    """The name that the model file is served under."""
    root_path: str = ""
    """The prefix that a proxy in front strips from each path."""

    api_key: SecretStr | None = Field(None, min_length=1)
    """The key that allows everything."""
    read_key: SecretStr | None = Field(None, min_length=1)
    """The key that allows scoring and reading."""
    auth: Literal["on", "off"] = "on"
    """`off` serves everyone, for use behind a gateway that does its own checks."""
    cors_origins: Annotated[list[str], NoDecode] = []
    """The browser origins that may call, separated by commas."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least level that is logged."""
    access_log: bool = True
    """Log every request."""

    count_traffic: bool = True
    """Count scored rows by version and day, and a sample of them for drift."""
    keep_days: float = Field(90, gt=0)
    """How long the decisions of `record=true` are kept."""

    max_bytes: ByteSize = Field(ByteSize(Limits.model_fields["max_bytes"].default), gt=0)
    """Bytes of a body or file, counted after decompression."""
    read_seconds: float = Field(30, gt=0)
    """How long a request's headers may take to arrive, and how long its body may stall."""
    cache_size: ByteSize = ByteSize(256 * 2**20)
    """Memory for loaded models, in each worker."""

    job_processes: int = Field(2, ge=1)
    """Trainings that run at once, in each worker. As many large bodies are scored beside them."""
    job_queue: int = Field(32, ge=0)
    """Trainings that may wait, in each worker. So may 8 times as many scorings of files."""
    job_memory: ByteSize | None = Field(None, gt=0)
    """Resident memory of one job. Half of the machine's, or the container's, when not set."""
    job_seconds: float = Field(3600, gt=0)
    """Running time of one job."""
    drain_seconds: float = Field(25, ge=0)
    """How long a stopping server lets requests and jobs finish."""

    data_root: str | None = Field(None, repr=False)
    """The folder or fsspec URL below which `source` may read. Off when not set."""
    dask_scheduler: str | None = None
    """The address of the Dask scheduler whose workers read `source`."""

    @cached_property
    def limits(self) -> Limits:
        """The input limits alone."""
        return Limits(**{name: int(getattr(self, name)) for name in Limits.model_fields})

    @field_validator("port", mode="before")
    @classmethod
    def _pass_over_service_link(cls, value: Any) -> Any:
        # A Kubernetes Service named `perceptron` sets PERCEPTRON_PORT=tcp://... in every pod.
        return _default_port() if str(value).startswith("tcp://") else value

    @field_validator("store", "model_file", "data_root", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return value.__fspath__() if hasattr(value, "__fspath__") else value

    @field_validator("root_path")
    @classmethod
    def _as_prefix(cls, value: str) -> str:
        return f"/{value.strip('/')}".rstrip("/")

    @field_validator("auth", "log_level", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("api_key", "read_key", mode="before")
    @classmethod
    def _trim(cls, value: Any) -> Any:
        # A key read from a file ends in a line break, which no header can carry.
        return value.strip() if isinstance(value, str) else value

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        origins = value.replace(",", " ").split() if isinstance(value, str) else value
        return [origin.rstrip("/") for origin in origins]

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if self.read_key is not None and self.read_key == self.api_key:
            raise ValueError("PERCEPTRON_READ_KEY equals PERCEPTRON_API_KEY. Use two keys.")
        return self
