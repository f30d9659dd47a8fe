import re
from pathlib import Path

import pytest

from googlebotlike.cli.main import COMMANDS, main

MANUAL = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_lists_every_command_and_option(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"^  (--?[\w-]+)", capsys.readouterr().out, re.MULTILINE)) - {"-h"}
    assert f"`{command}" in MANUAL and options and options <= set(re.findall(r"`(--?[\w-]+)", MANUAL))
