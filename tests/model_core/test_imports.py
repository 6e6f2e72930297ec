"""What a program loads by using the library, or the client."""

import subprocess
import sys

import model_core
from tests.service.servers import ROOT

WEB = {"fastapi", "starlette", "uvicorn", "httpx", "prometheus_client", "pydantic_settings"}
DATABASES = {"sqlalchemy", "alembic", "psycopg", "sqlite3"}


def modules_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_the_library_loads_no_web_or_database_code(tmp_path):
    loaded = modules_after(f"""
import model_core
X, y = [[i % 7, "ab"[i % 2]] for i in range(60)], [i % 7 > 3 for i in range(60)]
model = model_core.train(X, y)
model.evaluate(X, y), model.explain(X), model_core.cross_validate(X, y, loss="hinge")
model.save({str(tmp_path / "m.joblib")!r})
model_core.load({str(tmp_path / "m.joblib")!r}).predict(X)
""")
    assert "model_core.training" in loaded
    assert not loaded & {*WEB, *DATABASES, "service"}


def test_scoring_a_loaded_model_needs_numpy_alone(tmp_path):
    X = [{"size": i % 7, "kind": "ab"[i % 2]} for i in range(60)]
    model_core.train(X, [i % 7 > 3 for i in range(60)]).save(tmp_path / "m.joblib")
    loaded = modules_after(f"""
import model_core
model = model_core.load({str(tmp_path / "m.joblib")!r})
for rows in ([[1, "a"], [None, "new"]], {{"size": 5, "kind": "b"}}):
    model.predict(rows), model.predict_proba(rows), model.decision_function(rows)
""")
    assert "numpy" in loaded
    assert not loaded & {
        "numba",
        "scipy",
        "pyarrow",
        "pandas",
        "sklearn",
        "model_core.training.train",
    }


def test_the_client_loads_no_server_code():
    loaded = modules_after("from service.client import Client; Client().close()")
    assert loaded & {*WEB, *DATABASES, "numpy", "service.operations", "service.app"} == {"httpx"}


def test_listing_the_commands_loads_no_dependency():
    loaded = modules_after("""
from service.cli import main
try:
    main(["--help"])
except SystemExit:
    pass
""")
    assert "service.cli.parser" in loaded
    assert not loaded & {*WEB, *DATABASES, "numpy", "pydantic", "rich"}


def test_a_server_starts_without_what_only_some_calls_need(tmp_path):
    loaded = modules_after(f"""
from service.app import create_app
from service.settings import Settings
create_app(Settings(store={str(tmp_path)!r})).state.service.store.check()
""")
    assert "sqlalchemy.dialects.sqlite" in loaded
    unneeded = {"sqlalchemy.dialects.postgresql", "numpy.random", "alembic", "pyarrow", "scipy"}
    assert not loaded & {*unneeded, "numba", "model_core.training.train"}
