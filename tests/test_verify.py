"""`research verify` of a run."""

from pathlib import Path

import pytest


def test_an_untouched_run_holds_with_every_service_down(report, research, author, model, web):
    folder = report().result["folder"]
    model.stop()
    web.stop()
    assert research("verify", folder).status == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("sources/1.txt", "410", "411", "was changed"),
        ("result.json", '"quote": "Ingrid', '"quote": "Olga', "does not have"),
        (
            "result.json",
            '"text": "The Velmora Bridge was designed by Ingrid',
            '"text": "It was designed by Olga',
            "does not name",
        ),
        ("03_final_report.md", "Halvorsen", "Berg", "differs"),
        ("result.json", '"format": 5', '"format": 6', "newer version"),
    ],
)
def test_a_changed_run_fails(ask, research, model, notes, name, old, new, problem):
    path = Path(ask("--file", notes).result["folder"], name)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    outcome = research("verify", path.parents[name.count("/")])
    assert outcome.status == 1
    assert problem in outcome.out + outcome.err
