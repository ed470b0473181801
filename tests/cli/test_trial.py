import shutil

import pytest

from evalxrl.cli.trial import start
from evalxrl.core.errors import InputError
from evalxrl.worlds.catalogue import get_malfunction


def test_a_malfunction_that_is_only_named_frozen_needs_a_sandbox(tmp_path, monkeypatch):
    folder = get_malfunction("ramp-meter/speed-only").folder
    shutil.copytree(folder, tmp_path / "ramp-meter/frozen-signal")
    monkeypatch.setenv("EVALXRL_MALFUNCTIONS", str(tmp_path))
    with pytest.raises(InputError, match="isolates nothing"):
        start("ramp-meter/frozen-signal", sandbox="process")
