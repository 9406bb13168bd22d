"""Run the command line in this process, in an empty folder."""

import json
import shlex

import pytest

from trbm.cli import main


class CommandLine:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, status=0):
        """What the command printed: `out` and `err`."""
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        printed = self._capsys.readouterr()
        assert found == status, printed.err
        return printed

    def json(self, line):
        return json.loads(self(f"{line} --json").out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandLine(capsys)
