import pytest
from inspect_ai import eval
from tiny import QUESTIONS_FILE, save_answering_model


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """Keep Inspect's caches and buffers out of the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSPECT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("INSPECT_DISPLAY", "none")
        yield


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a small random Llama that answers in letters."""
    return save_answering_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def loads(monkeypatch):
    """An entry for each time that a model's weights are loaded."""
    from transformers import AutoModelForCausalLM

    found, load = [], AutoModelForCausalLM.from_pretrained
    monkeypatch.setattr(
        AutoModelForCausalLM, "from_pretrained", lambda *a, **k: found.append(a) or load(*a, **k)
    )
    return found


@pytest.fixture(scope="session")
def evaluate(tiny, tmp_path_factory):
    """Run a task on the test questions. `args` are the task's; other options are `eval`'s."""

    def run(task="authority_medqa", *, args=None, status="success", **options):
        defaults = {"model": f"hf/{tiny}", "log_dir": str(tmp_path_factory.mktemp("logs"))}
        defaults |= {} if "sample_id" in options else {"limit": 6}
        [log] = eval(
            task, task_args={"dataset": QUESTIONS_FILE, **(args or {})}, **defaults | options
        )
        assert log.status == status, log.error and log.error.traceback
        return log

    return run


@pytest.fixture(scope="session")
def log(evaluate):
    """A finished run, shared by the tests that only read it."""
    return evaluate(limit=40)
