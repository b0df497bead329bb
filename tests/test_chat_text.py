"""Text on its way to and from a chat model."""

import pytest

from research_engine.inference.chat_text import as_meant, cut_loop, defuse


@pytest.mark.parametrize("text", ["Keys under [DEFAULT] are shared.", "[ERROR] <stdin> is shut [/CODE]"])
def test_a_name_that_was_defused_and_copied_is_whole_again(text):
    assert defuse(text) != text == as_meant(defuse(text))


@pytest.mark.parametrize("ending", ["|" + "-" * 80, "| --- " * 12, "\n" + " " * 48, "=" * 79])
def test_a_rule_or_an_indent_is_no_loop(ending):
    reply = f"| Plan | Price |\n{ending}"
    assert not any(cut_loop(reply[:end]) for end in range(len(reply) + 1))


@pytest.mark.parametrize("repeated", ["It is red. And so " * 3, "-" * 300, "\n" * 300])
def test_a_loop_is_cut_with_words_or_without(repeated):
    assert len(cut_loop(f"Well: {repeated}")) < len(repeated)
