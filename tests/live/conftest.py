import pytest
from watching import Webhook


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("whenthen.live.delivery.PAUSES", [0.02])
    hook = Webhook()
    hook.start()
    yield hook
    hook.stop()
