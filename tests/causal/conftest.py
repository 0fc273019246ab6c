import shutil
from pathlib import Path

import pytest

from inspect_authority.analysis import load_run


@pytest.fixture(scope="session")
def controlled(evaluate):
    return evaluate(args={"controls": True}, limit=80)


@pytest.fixture
def run(controlled, tmp_path):
    """A copy with no stored results."""
    return load_run(shutil.copytree(Path(controlled.location).parent, tmp_path / "logs"))
