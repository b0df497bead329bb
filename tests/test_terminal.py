"""What the commands show in a terminal."""

import shlex

import pytest
from servers import fails

from research_engine.chat.conversation import Turn
from research_engine.cli import chat
from research_engine.cli.plan import read_plan
from research_engine.core.records import Citation, Claim


def test_a_chat_s_code_keeps_its_indentation_and_cannot_steer_the_terminal(capsys):
    code = "if late:\n    charge('a  b')\x1b[2J\ndone()"
    claim = Claim(code, "quoted", 1.0, True, [Citation(1, code, 0, len(code))])
    turn = Turn(route="answer", path=[], answer=code, message="How?", claims=[claim], code=[0])
    chat._print(turn, as_json=False)
    assert "    if late:\n        charge('a  b') [2J\n    done()\n" in capsys.readouterr().out


def test_the_command_to_resume_can_be_pasted(ask, model, notes, tmp_path):
    model.script = [fails(500, "broken")]
    outcome = ask("--file", notes, "--out", folder := tmp_path / "Application Support" / "it's")
    (line,) = (line for line in outcome.err.splitlines() if line.startswith("To go on"))
    assert shlex.split(line.partition(": ")[2]) == ["research", "resume", str(folder)]


@pytest.mark.parametrize("suffix", ["docx", "pdf", "xlsx"])
def test_no_binary_export_goes_to_a_terminal(research, monkeypatch, suffix):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert f"--out report.{suffix}" in research("export", "any", "--format", suffix).error


def test_a_plan_s_line_keeps_the_colons_after_its_label(tmp_path):
    (file := tmp_path / "plan.txt").write_text(
        "Question：比较：甲和乙\nSection: At 10:30\nSearch", encoding="utf-8"
    )
    assert (read_plan(file).question, read_plan(file).sections) == ("比较：甲和乙", ("At 10:30",))
