import sys

import pytest

from vit.utils import progress
from vit.utils.progress import progress_bar


@pytest.mark.parametrize("terminal", [True, False])
def test_a_log_gets_plain_lines_and_a_terminal_a_bar(capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(progress.progress(range(4), lambda: 4, "Reading")) == [0, 1, 2, 3]
    shown = capsys.readouterr().err
    assert ("\r" in shown) == terminal
    if not terminal:
        assert [line.split(" [")[0] for line in shown.splitlines()][-2:] == ["Reading:  75%, 3/4", "Reading: 100%, 4/4"]


def test_a_log_gets_few_lines(capsys):
    with progress.progress_bar(1000) as bar:
        for _ in range(1000):
            bar.update()
    assert len(capsys.readouterr().err.splitlines()) == 2


def test_the_first_line_in_a_log_has_no_unknown_rate(capsys):
    progress_bar(164, initial=21, leave=False).close()
    assert capsys.readouterr().err.splitlines()[0] == "13%, 21/164"
