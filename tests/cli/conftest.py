import subprocess
import sys
import warnings

import pytest

from topscv_sim.cli.main import main


@pytest.fixture
def command(monkeypatch, capfd):
    """In this process, which saves starting Python for each case.

    What a C library prints is caught too. A warning that a user would see is an error.
    """

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["topscv-sim", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:  # noqa: PT012
            for category in (UserWarning, RuntimeWarning, FutureWarning):
                warnings.simplefilter("error", category)
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capfd.readouterr())

    return command
