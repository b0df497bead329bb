import json

import pytest
from author import PAGES
from samples import BRIDGE


def again(research, run, *flags):
    outcome = research("again", run, "--json", *flags)
    return outcome.status, {item["kind"]: item for item in json.loads(outcome.out)["items"]}


def test_other_wording_over_the_same_sources_is_no_change(research, ask, model, web):
    run = ask().result["id"]
    model.script = ["Ingrid Halvorsen was the designer of the Velmora Bridge."]
    outcome = research("again", run, "--quiet")
    assert (outcome.status, outcome.out, outcome.err) == (0, "", "")


def test_claims_that_are_new_changed_or_no_longer_backed_are_told_apart(research, report, author, web):
    run = report().result["id"]
    web.add("/repairs", "Velmora Bridge repairs", PAGES["repairs"].replace("1984", "1991"))
    del web.pages["/traffic"]
    web.add(
        "/lorries",
        "Velmora Bridge freight",
        "The railway now carries timber as freight traffic for the mills.",
    )
    status, changes = again(research, run)
    assert (status, set(changes)) == (5, {"changed", "unbacked", "new"})
    assert "1984" in changes["changed"]["was"] and "1991" in changes["changed"]["now"]
    assert "404" in changes["unbacked"]["reason"] and "timber" in changes["new"]["claim"]
    assert again(research, run, "--latest") == (0, {})
    assert "No longer backed\n- A railway" in research("again", run).out


def test_a_site_that_is_down_is_not_taken_for_a_change(research, ask, model, web):
    run, working = ask().result["id"], web.respond
    web.respond = lambda x: x.reply("", 500) if x.route == "/bridge" else working(x)
    status, changes = again(research, run)
    assert (status, list(changes)) == (4, ["unchecked"])


def test_a_file_is_read_again(research, ask, model, notes):
    run = ask("--file", notes).result["id"]
    notes.write_text(BRIDGE.replace("Ingrid Halvorsen", "Olga Halvorsen"))
    status, changes = again(research, run)
    assert status == 5 and changes["changed"]["now"] == "Olga Halvorsen designed the Velmora Bridge."


@pytest.mark.parametrize(("away", "kind"), [("bridge.txt", "unbacked"), ("*", "unchecked")])
def test_a_deleted_file_is_told_from_one_whose_drive_is_away(
    research, ask, model, notes, tmp_path, away, kind
):
    (drive := tmp_path / "drive").mkdir()
    (drive / "bridge.txt").write_text(BRIDGE)
    (drive / "other.txt").write_text("Ferries stopped.")
    notes.write_text("Otters eat crabs.")
    run = ask("--file", drive / "bridge.txt", "--file", notes).result["id"]
    for file in list(drive.glob(away)):
        file.unlink()
    assert list(again(research, run)[1]) == [kind]


def test_a_page_that_says_it_is_gone_backs_nothing(research, ask, model, web):
    run = ask().result["id"]
    web.add("/bridge", "Page not found", "Try the search box instead.")
    assert list(again(research, run)[1]) == ["unbacked"]
