"""One model file in place of a store: it becomes the only version of a database in memory."""

from pathlib import Path

from model_core.artifact import loads
from model_core.errors import ModelFileError
from service.names import check_name
from service.records import ModelFile, Summary
from service.settings import Settings
from service.store import Store
from service.store.backends import in_memory

SUFFIX = ".joblib"


def store_of_file(location: str, settings: Settings) -> Store:
    """`location` is a model file, or a folder that holds one: a path, or a bucket's URL."""
    check_name(settings.model_name)
    artifact = _download(location) if "://" in location else _read(Path(location).expanduser())
    file = ModelFile(artifact, Summary.of(loads(artifact, settings.limits).report))
    store = Store(in_memory())
    store.models.add(settings.model_name, file, promote=True)
    return store


def _read(path: Path) -> bytes:
    if path.is_dir():
        path = Path(_only_model([str(file) for file in path.iterdir()], str(path)))
    return path.read_bytes()


def _download(url: str) -> bytes:
    from pyarrow import ArrowException, fs

    try:
        system, path = fs.FileSystem.from_uri(url)
        if not path.endswith(SUFFIX):
            files = system.get_file_info(fs.FileSelector(path.rstrip("/")))
            path = _only_model([file.path for file in files], path)
        with system.open_input_stream(path) as stream:
            return bytes(stream.read())
    except (ArrowException, OSError) as error:
        detail = f"The model file cannot be fetched: {str(error).rstrip('.')}."
        raise ModelFileError("invalid_model_file", detail) from None


def _only_model(paths: list[str], folder: str) -> str:
    # Not hidden files: macOS adds a `._model.joblib` to an archive.
    found = [path for path in paths if path.endswith(SUFFIX) and Path(path).name[0] != "."]
    if len(found) != 1:
        raise ModelFileError(
            "invalid_model_file",
            f"{folder} holds {len(found)} {SUFFIX} files. Put exactly one there, or name the file "
            "in --model-file or PERCEPTRON_MODEL_FILE.",
        )
    return found[0]
