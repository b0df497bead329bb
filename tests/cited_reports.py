"""Two true statements and a false one, cited in the style of each tool."""

from pathlib import Path

MILL, WEIR = "The Tessel mill was built in 1874. It ground 60 sacks a day.", "The Aune weir has a fish pass."
TRUE, ALSO, FALSE = (
    "The Tessel mill was built in 1874",
    "The Aune weir has a fish pass",
    "The mill ground 85 sacks a day",
)
LISTED = "\n\n## Sources\n\n1. [Mill](mill.md)\n2. [Weir](weir.md)"
STYLES = {
    "named links after the full stop": f"{TRUE} ([Mills](mill.md#:~:text=The)). {ALSO}. ([Rivers][2]) "
    f'{FALSE}. ([Mills][1])\n\n[1]: mill.md "Mill"\n[2]: weir.md "Weir"',
    "bare numbers": f"{TRUE}.1 {ALSO}.2 {FALSE}.1\n\n#### **Works cited**\n\n"
    "1\\. Mill \\- Archive, accessed May 2, 2026, [mill.md](mill.md)  \n2\\. Weir, [weir.md](weir.md)",
    "superscripts": f"{TRUE}¹. {ALSO}.<sup>2</sup> {FALSE}.¹,²{LISTED}",
    "a hidden span of unused notes": f'<img src="a.png"/>\n\n{TRUE}.[^1_1] {ALSO}.[^1_2] {FALSE}.[^1_1]\n'
    '<span style="display:none">[^1_3]</span>\n\n<div align="center">⁂</div>\n\n'
    "[^1_1]: mill.md\n\n[^1_2]: weir.md\n\n[^1_3]: gone.md",
    "grouped entries": f"{TRUE} [[1]](mill.md). {ALSO} [2]. {FALSE} [3].\n\n## Sources\n\n"
    "[1, 3] Mill (source nr: 1, 3)\n   URL: mill.md\n\n[2] Weir\n   URL: weir.md",
    "author and year": f"{TRUE} (Ode et al., 2011, p. 4). {ALSO} (van Rijn & Ode, 2011). {FALSE} (Ode 2011)."
    "\n\nREFERENCES\n\nOde, K., Lim, T. (2011). *Mills*. [mill.md](mill.md)\n\n"
    "van Rijn, A., & Ode, K. (2011). Weirs. weir.md",
    "a source column": "| Place | Note | Sources |\n|-|-|-|\n| Tessel mill | Built in 1874 | [1] |\n"
    f"| Aune weir | Has a fish pass | [Rivers](weir.md) |\n"
    f"| Tessel mill | Ground 85 sacks a day | 1, 2 |{LISTED}",
    "sources on a line": f"- {TRUE}.\n  Source: [Mills](mill.md)\n- {ALSO}.\n\n  [Rivers](weir.md)\n"
    f'- {FALSE} (see <a href="mill.md">Mills</a>).',
}
PAGE = f"""<!doctype html><meta charset="utf-8"><h1>By the river</h1>
<p>The <a href="mill.md">Tessel mill</a> was built in 1874. {ALSO}.<sup><a href="#n2">2</a></sup>
{FALSE}.<sup>1</sup></p><h2>References</h2>
<ol><li id="n1"><a href="mill.md">Mills</a></li><li id="n2"><a href="weir.md">Rivers</a></li></ol>"""


def write_sources():
    Path("mill.md").write_text(MILL)
    Path("weir.md").write_text(WEIR)


def assert_two_of_three(outcome):
    assert "Cited sentences that hold: 2 of 3. Not checked: 0." in outcome.out
    assert (outcome.status, "the source says “60”, not “85”" in outcome.out) == (1, True)
