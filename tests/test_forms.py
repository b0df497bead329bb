"""Tick boxes and drop-downs keep their state, and an empty box backs nothing."""

import pytest
from samples import opendocument, word_file
from writers import as_bytes

from research_engine.checking.checker import Checker
from research_engine.checking.ticks import unticked
from research_engine.core.records import Document
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages, sentences

W14 = 'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'


def run(text, font=""):
    looks = f'<w:rPr><w:rFonts w:ascii="{font}"/></w:rPr>' * bool(font)
    return f'<w:r>{looks}<w:t xml:space="preserve">{text}</w:t></w:r>'


def control(on):
    state = f'<w14:checkbox {W14}><w14:checked w14:val="{on}"/></w14:checkbox>'
    return f"<w:sdt><w:sdtPr>{state}</w:sdtPr><w:sdtContent>{run('☐☒'[on])}</w:sdtContent></w:sdt>"


def field(name, data):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText> {name} </w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def old_box(on):
    return field("FORMCHECKBOX", f'<w:checkBox><w:default w:val="{on}"/></w:checkBox>')


def rtf_field(name, settings):
    return rf"{{\field{{\*\fldinst {{ {name} }}{{\*\formfield{{{settings}}}}}}}{{\fldrslt }}}}"


def rtf_box(on):
    return rtf_field("FORMCHECKBOX", rf"\fftype1\ffres25\ffdefres{on}")


def odf_box(on):
    state = f'<text:param text:name="Checkbox_Checked" text:value="{("false", "true")[on]}"/>'
    return f'<text:fieldmark text:type="vnd.oasis.opendocument.field.FORMCHECKBOX">{state}</text:fieldmark>'


ODF_FORM = """<office:forms><text:form><text:checkbox text:id="a" text:label="Dogs"/>
    <text:checkbox text:id="b" text:label="Cats" text:current-state="checked"/></text:form></office:forms>
    <text:p><draw:control draw:control="a"/><draw:control draw:control="b"/></text:p>"""
BOXES = {
    "control.docx": word_file(f"<w:p>{control(0)}{run(' Dogs ')}{control(1)}{run(' Cats')}</w:p>"),
    "field.docx": word_file(f"<w:p>{old_box(0)}{run('Dogs')}{old_box(1)}{run('Cats')}</w:p>"),
    "a.rtf": rf"{{\rtf1 {rtf_box(0)}Dogs{rtf_box(1)}Cats\par}}",
    "field.odt": opendocument("text", f"<text:p>{odf_box(0)}Dogs{odf_box(1)}Cats</text:p>"),
    "form.odt": opendocument("text", ODF_FORM),
    "input.html": '<p><input type="checkbox">Dogs <label><input type="radio" checked>Cats</label>',
    "role.html": '<p><b role="checkbox" aria-checked="false">Dogs</b>'
    '<b role="radio" aria-checked="true">Cats</b>',
}


@pytest.mark.parametrize("name", BOXES)
def test_a_tick_box_keeps_its_state(name):
    assert read_bytes(as_bytes(BOXES[name]), name).text == "☐ (not ticked) Dogs ☒ Cats\n"


ENTRIES = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Low"/><w:listEntry w:val="High"/></w:ddList>'
CHOICES = {
    "a.docx": word_file(f"<w:p>{run('Risk: ')}{field('FORMDROPDOWN', ENTRIES)}</w:p>"),
    "a.rtf": r"{\rtf1 Risk: " + rtf_field("FORMDROPDOWN", r"\fftype2\ffres1{\*\ffl Low}{\*\ffl High}") + "}",
    "first.html": "<p>Risk: <select><option>High<option>Low</select>",
    "a.html": "<p>Risk: <select><option>Low<option selected>High</select>",
}


@pytest.mark.parametrize("name", CHOICES)
def test_a_drop_down_gives_its_choice_alone(name):
    assert read_bytes(as_bytes(CHOICES[name]), name).text == "Risk: High\n"


def test_a_box_that_is_typed_in_wingdings_is_a_box():
    body = word_file(f"<w:p>{run('¨', 'Wingdings')}{run(' Dogs are allowed.')}</w:p>")
    (passage,) = passages(read_bytes(body, "a.docx"))
    assert unticked("Dogs are allowed.", passage)


JOBS = "| Item | {} |\n| --- | --- | --- |\n| Roof repair | {} |"
GRID = "| Question | Yes | No |\n| --- | --- | --- |\n| Dogs are allowed | ☐ | ☒ |"


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("☐ (not ticked) Guests pay rent. Dogs are allowed.", "Dogs are allowed.", "Dogs are not allowed."),
        ("- [ ] Dogs are allowed.", "Dogs are allowed.", "The form leaves dogs not ticked."),
        ("☒ Cats are allowed. ☐ Dogs are allowed.", "Dogs are allowed.", "Cats are allowed."),
        ("Are dogs allowed? ☐ Yes ☒ No", "Dogs are allowed.", "Dogs are not allowed."),
        ("Are dogs allowed? Yes ☒ No ☐", "Dogs are not allowed.", "Dogs are allowed."),
        ("Large filer ☒ Small filer ☐", "It is a small filer.", "It is a large filer."),
        ("Are dogs allowed? Yes ☐ No ☒ (see annex)", "Dogs are allowed.", "Dogs are not allowed."),
        ("Are dogs allowed?\n\n☐ Yes ☒ No", "Dogs are allowed.", "Dogs are not allowed."),
        ("Are dogs allowed?\n\n- ☒ Yes\n- ☐ No", "Dogs are not allowed.", "Dogs are allowed."),
        ("If yes: ☐ Dogs are allowed ☒ Cats are allowed", "Dogs are allowed.", "Cats are allowed."),
        ("☐ Dogs are allowed ☒ Dogs are not allowed", "Dogs are allowed.", "Dogs are not allowed."),
        (JOBS.format("Done | Cost", "☐ | 400"), "The roof repair is done.", "The roof repair costs 400."),
        (JOBS.format("Cost | Paid", "400 | ☐"), "The roof repair is paid.", "The roof repair costs 400."),
        (GRID, "Dogs are allowed.", "Dogs are not allowed."),
    ],
)
def test_an_empty_box_backs_nothing(text, false, true):
    parts = [part for passage in passages(Document("", "", text)) for part in sentences(passage)]
    assert all(unticked(false, part) for part in parts)
    assert not any(unticked(true, part) for part in parts)


def test_the_checker_refuses_what_stands_at_an_empty_box():
    form = "☒ Cats are allowed.\n\n☐ Dogs are allowed."
    assert "not ticked" in Checker(None).check_text("Dogs are allowed.", form.partition("\n")[2]).reason
    assert Checker(None).check_text("Cats are allowed.", form).published


@pytest.mark.parametrize("text", ["Use int[ ] to declare an array.", "So the sum is even. □"])
def test_a_mark_that_is_no_box_refuses_nothing(text):
    assert [unticked(text, passage) for passage in passages(Document("", "", text))] == [None]


@pytest.mark.parametrize(
    "markup",
    [
        "<ul><li><input type=checkbox><label>Who rows?</label><div>Auk does.</div></ul>",
        "<ul class=accordion><li><input type=checkbox><h2>Rowing</h2><p>Auk does.</ul>",
        "<table><tr><th><input type=checkbox><th>Boat<tr><td><input type=checkbox><td>Auk</table>",
    ],
)
def test_a_box_that_opens_a_panel_or_picks_a_row_is_no_answer(markup):
    text = read_bytes(markup.encode(), "a.html").text
    assert "Auk" in text and "☐" not in text
