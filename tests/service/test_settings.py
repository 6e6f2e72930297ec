import pytest
from pydantic import ValidationError

from model_core.options import Limits
from service.settings import Settings
from tests.service.servers import ROOT


@pytest.fixture
def settings_from(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"PERCEPTRON_{name}", value)
        return Settings()

    return read


def test_the_variables_of_a_kubernetes_service_do_not_stop_the_start(settings_from):
    link = "tcp://10.0.0.7:80"
    assert settings_from(PORT=link, PORT_80_TCP=link, SERVICE_HOST="10.0.0.7").port == 8000


def test_values_are_read_as_operators_write_them(settings_from):
    settings = settings_from(
        MAX_BYTES="2MiB",
        JOB_MEMORY="1GB",
        AUTH="OFF",
        API_KEY="from-a-file\n",
        READ_KEY="",
        CORS_ORIGINS="https://a.example/, https://b.example",
    )
    assert settings.limits == Limits(max_bytes=2 * 2**20)
    assert (settings.job_memory, settings.auth, settings.read_key) == (10**9, "off", None)
    assert settings.api_key.get_secret_value() == "from-a-file"
    assert settings.cors_origins == ["https://a.example", "https://b.example"]


def test_secrets_are_not_shown(settings_from):
    assert "hush" not in repr(settings_from(API_KEY="hush", STORE="postgresql://u:hush@db/x"))
    with pytest.raises(ValidationError, match="Use two keys") as caught:
        settings_from(READ_KEY="hush")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("wrong", [{"PORT": "eighty"}, {"AUTH": "no"}, {"API_KEY": " "}])
def test_a_wrong_value_is_refused(settings_from, wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong)).lower()):
        settings_from(**wrong)


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


@pytest.mark.parametrize(("given", "prefix"), [("ml", "/ml"), ("/a/ml/", "/a/ml"), ("/", "")])
def test_the_root_path_has_one_slash_in_front(given, prefix):
    assert Settings(root_path=given).root_path == prefix
