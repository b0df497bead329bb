import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from author import PAGES
from samples import ANSWER, BRIDGE
from test_tables import cites_the_calculation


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


def down(web, route):
    """Until the function that is returned is called."""
    working = web.respond
    web.respond = lambda x: x.reply("", 503) if x.route == route else working(x)
    return lambda: setattr(web, "respond", working)


def test_a_change_during_an_outage_is_reported_once_it_is_over(research, report, author, web):
    run, mend = report().result["id"], down(web, "/repairs")
    web.add("/repairs", "Velmora Bridge repairs", PAGES["repairs"].replace("1984", "1991"))
    for _ in range(2):
        status, changes = again(research, run, "--latest")
        assert (status, list(changes)) == (4, ["unchecked"])
    mend()
    status, changes = again(research, run, "--latest")
    assert (status, list(changes), "1991" in changes["changed"]["now"]) == (5, ["changed"], True)
    assert again(research, run, "--latest") == (0, {})


def test_a_page_that_comes_back_as_it_was_is_not_new(research, report, author, web):
    run, mend = report().result["id"], down(web, "/repairs")
    assert again(research, run, "--latest")[0] == 4
    mend()
    assert again(research, run, "--latest") == (0, {})


def test_a_claim_that_one_report_leaves_out_is_still_watched(research, ask, model, notes):
    run = ask("--file", notes).result["id"]
    model.script = ["The Velmora Bridge opened on 12 May 1932."]
    assert again(research, run, "--latest") == (0, {})
    notes.write_text(BRIDGE.replace("Ingrid", "Olga"))
    status, changes = again(research, run, "--latest")
    assert (status, changes["changed"]["claim"]) == (5, ANSWER)


def test_the_only_page_being_down_is_an_outage_with_its_json(research, ask, model, web):
    run, mend = ask("--url", f"{web.url}/bridge").result["id"], down(web, "/bridge")
    status, changes = again(research, run)
    assert (status, list(changes), "503" in changes["unchecked"]["reason"]) == (4, ["unchecked"], True)
    mend()
    del web.pages["/bridge"]
    status, changes = again(research, run, "--latest")
    assert (status, list(changes)) == (5, ["unbacked"])


@pytest.mark.parametrize("service", ["search", "model"])
def test_a_service_that_is_down_gives_json_too(research, ask, model, web, service):
    run = ask().result["id"]
    down(web, "/search") if service == "search" else model.stop()
    outcome = research("again", run, "--json")
    told = json.loads(outcome.out)
    assert (outcome.status, told["status"], told["changed"], told["earlier"]) == (4, "failed", False, run)
    assert told["error"] in outcome.err


@pytest.fixture
def lone(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (path := folder / "bridge.txt").write_text(BRIDGE)
    return path


def test_the_only_file_being_gone_is_a_change(research, ask, model, lone):
    run = ask("--file", lone).result["id"]
    lone.unlink()
    status, changes = again(research, run)
    assert (status, list(changes)) == (5, ["unbacked"])
    lone.parent.rmdir()
    assert again(research, run)[0] == 4


@pytest.mark.parametrize(("flag", "name"), [("--file", "span.txt"), ("--data-dir", "old/span.txt")])
def test_a_renamed_file_still_backs_its_claims_and_is_followed(research, ask, model, lone, flag, name):
    run = ask(flag, lone if flag == "--file" else lone.parent).result["id"]
    (lone.parent / name).parent.mkdir(exist_ok=True)
    moved = lone.rename(lone.parent / name)
    assert again(research, run, "--latest") == (0, {})
    moved.write_text(BRIDGE.replace("Ingrid", "Olga"))
    assert again(research, run, "--latest")[1]["changed"]["location"] == str(moved)


def test_another_file_of_the_same_size_is_not_taken_for_it(research, ask, model, lone):
    run = ask("--file", lone).result["id"]
    lone.rename(lone.with_name("other.txt")).write_text(BRIDGE.replace("1932", "1933"))
    assert list(again(research, run)[1]) == ["unbacked"]


def test_an_upload_is_checked_only_against_its_new_version(site):
    old, new = (
        site.post("/api/uploads", files={"file": (name, text)}).json()["id"]
        for name, text in {"v1.txt": BRIDGE, "v2.txt": BRIDGE.replace("Ingrid", "Olga")}.items()
    )
    run = site.ended(site.begin(uploads=[old]))
    assert run["uploads"] == [{"id": old, "name": "v1.txt"}]
    for body, kind in [(None, "unchecked"), ({"versions": {old: new}}, "changed")]:
        repeat = site.ended(site.post(f"/api/runs/{run['id']}/again", json=body).json()["id"])
        assert [item["kind"] for item in repeat["result"]["changes"]["items"]] == [kind]
    assert site.post(f"/api/runs/{run['id']}/again", json={"versions": {new: old}}).status_code == 404


def test_the_changes_are_in_the_exports_without_a_path(research, ask, model, notes, tmp_path):
    run = ask("--file", notes).result["id"]
    notes.write_text(BRIDGE.replace("Ingrid", "Olga"))
    repeat = json.loads(research("again", run, "--json").out)["id"]
    for kind in ("md", "html", "json"):
        out = research("export", repeat, "--format", kind).out
        assert "Now: “Olga Halvorsen designed" in (json.loads(out)["report"] if kind == "json" else out)
        assert str(tmp_path) not in out


def test_an_answer_opens_by_saying_that_the_web_was_not_searched(research, ask, model, web, lone):
    web.respond = lambda exchange: exchange.reply("", 500)
    result = ask("--data-dir", lone.parent, "--web").result
    assert result["status"] == "answered" and "500" in result["search_error"]
    assert result["answer"].startswith("The web was not searched") and ANSWER in result["answer"]
    assert result["report"].split("\n\n")[1].startswith("The web was not searched")
    assert again(research, result["id"]) == (4, {})


def test_formulas_are_compared_by_their_quotes(research, ask, model):
    accounts = "Alder's accounts:\n\n|  | 2019 | 2018 |\n| --- | --- | --- |\n"
    accounts += "| Revenue | $1,250 | $1,000 |\n| Net income | 300 | 200 |\n"
    (file := Path("alder.md")).write_text(accounts)
    said = "Net income rose by {= 300 - 200} [2]. Revenue rose by ${= 1,250 - 1,000} [2]."
    model.script = [said]
    first = ask("--file", file, question="What was the rise in net income and in revenue in 2019?").result
    assert [bool(claim["calculation"]) for claim in first["claims"]] == [True, True]
    model.script = ["In 2019 net income rose by {= 300 - 200} [2]."]
    second = json.loads(research("again", first["id"], "--json").out)
    assert (second["items"], second["unchanged"]) == ([], 2)
    file.write_text(accounts.replace("1,250", "1,400"))
    model.script = ["In 2019 net income rose by {= 300 - 200} [2]."]
    third = json.loads(research("again", second["id"], "--json").out)
    assert [(item["kind"], item["claim"]) for item in third["items"]] == [
        ("changed", "Revenue rose by $250.")
    ]


FREIGHT = "The railway now carries timber as freight traffic for the mills."


@pytest.mark.parametrize(("days", "kinds"), [(400, []), (3, ["new"])])
def test_an_old_page_that_only_ranks_higher_is_not_new(research, report, author, web, days, kinds):
    run = report().result["id"]
    web.add("/lorries", "Velmora Bridge freight", FREIGHT)
    title, page = web.pages["/lorries"]
    dated = f'<head><meta name="date" content="{date.today() - timedelta(days)}">'
    web.pages["/lorries"] = title, page.replace("<head>", dated)
    outcome = json.loads(research("again", run, "--json").out)
    assert "timber" in research("export", outcome["id"]).out
    assert [item["kind"] for item in outcome["items"]] == kinds


@pytest.mark.parametrize(("is_old", "kinds"), [(True, []), (False, ["new"])])
def test_a_file_that_the_earlier_run_passed_over_is_not_new(research, ask, model, lone, is_old, kinds):
    said = "Otters crack crabs on flat stones."
    if is_old:
        lone.with_name("otters.txt").write_text(said)
    first = ask("--data-dir", lone.parent).result
    assert [source["location"] for source in first["sources"]] == [str(lone)]
    if not is_old:
        lone.with_name("otters.txt").write_text(said)
    request = Path(first["folder"], "request.json")  # stands for a planner that words its search otherwise
    request.write_text(request.read_text().replace("Who designed", "Which otters crack crabs at"))
    model.script = [said]
    outcome = json.loads(research("again", first["id"], "--json").out)
    assert said in research("export", outcome["id"]).out
    assert [item["kind"] for item in outcome["items"]] == kinds


@pytest.mark.parametrize("command", [("uncollect", "Spans"), ("remove", "papers")])
def test_a_deleted_collection_gives_json_and_its_claims_are_checked(research, ask, model, lone, command):
    research("ingest", lone.parent, "--collection", "Spans")
    run = ask("--collection", "Spans").result["id"]
    research("library", command[0], command[1].replace("papers", str(lone.parent)))
    outcome = research("again", run, "--json")
    told = json.loads(outcome.out)
    assert (outcome.status, told["status"], told["unchanged"]) == (4, "failed", 1)
    assert "The library" in told["error"]
    lone.write_text(BRIDGE.replace("Ingrid", "Olga"))
    status, changes = again(research, run)
    assert (status, list(changes)) == (5, ["changed"])


def test_a_sum_is_done_again_though_today_s_report_has_none(research, ask, model):
    (file := Path("orders.md")).write_text("| Item | Amount |\n| --- | --- |\n| rope | 12 |\n| tar | 30 |\n")
    model.asides["calculate"], model.script = "Operation: sum\nColumns: Amount", [cites_the_calculation]
    first = ask("--file", file, question="What is the total amount?").result
    assert first["claims"][0]["calculation"]["working"] == "12 + 30 = 42"
    model.asides["calculate"], model.script = "Operation: none", ["The amount for rope is 12."]
    assert again(research, first["id"]) == (0, {})
    file.write_text(file.read_text() + "| nails | 8 |\n")
    model.script = ["The amount for rope is 12."]
    status, changes = again(research, first["id"])
    assert (status, "50" in changes["changed"]["now"]) == (5, True)
