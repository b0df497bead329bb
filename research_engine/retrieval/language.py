"""Which language a text is in, from its script and its commonest words."""

import re
from collections import Counter

_SCRIPTS = {
    "ja": "\u3040-\u30ff",
    "ko": "\uac00-\ud7af",
    "zh": "\u3400-\u9fff",
    "uk": "іїєґ",
    "ru": "\u0400-\u04ff",
    "el": "\u0370-\u03ff",
    "he": "\u0590-\u05ff",
    "ar": "\u0600-\u06ff",
    "hi": "\u0900-\u097f",
    "th": "\u0e00-\u0e7f",
}
# Statistical detectors misjudge a question of six words; its little words do not.
_COMMON = {
    "en": """the of and to in is was are were what which who when where why how does did do has have it that
        for with by on a an as from at be can not its this had been their
        no more than or they he she all after""",
    "de": """der die das den dem des und ist sind war waren wurde wurden wird werden ein eine einer einem
        einen nicht mit von zu im am auf für wie wer was wann wo warum welche welcher welches welchem
        welchen hat hatte es sich in an bei aus nach viele gibt um über auch als oder""",
    "fr": """le la les des du de et est sont une un que qui quel quelle quels quelles quand où pourquoi
        comment combien dans pour pas sur au aux été en a ce il par avec""",
    "es": """el la los las del de y es son una un que qué quién cuál cuáles cuándo dónde cómo cuántos
        cuántas por para con en se fue al no a""",
    "it": """il lo la gli le di del della dei e è sono una un che chi quale quali quando dove perché come
        quanti per con non nel nella stato in a si""",
    "pt": """o os a as do da dos das de e é são uma um que quem qual quais quando onde como quantos por para
        com não em no na foi se""",
    "nl": """de het een en van is zijn was werd wat wie welke wanneer waar waarom hoe hoeveel niet met voor
        op in dat die te heeft""",
    "pl": "i w z na się nie jest są był była co kto jaki jaka jakie kiedy gdzie dlaczego jak ile czy do że",
    "sv": "och är var en ett av på för med som inte vad vem vilken vilka när varför hur det att i har den",
    "tr": "ve bir bu ile için ne kim hangi nerede neden nasıl kaç nedir kimdir olarak mi mı zaman",
}
NAMES = {
    "ar": "Arabic", "de": "German", "el": "Greek", "en": "English", "es": "Spanish", "fr": "French",
    "he": "Hebrew", "hi": "Hindi", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch",
    "pl": "Polish", "pt": "Portuguese", "ru": "Russian", "sv": "Swedish", "th": "Thai", "tr": "Turkish",
    "uk": "Ukrainian", "zh": "Chinese",
}  # fmt: skip
COMMON_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}


def detect(text: str) -> str:
    """An ISO 639-1 code; English when there is no sign of another language."""
    text = text[:2000]
    # "non-empty" is no sign of Italian, nor are "-o" and "--no-tags" of Portuguese.
    words = [word for word in re.findall(r"(?:[^\W\d_]|-)+", text) if word.strip("-")]
    # Names keep their own little words ("Gone with the Wind", "Der Spiegel"), so capitals count less.
    votes: Counter[str] = Counter()
    shouted = text.isupper()
    for position, word in enumerate(words):
        if word[1:].isupper() and not shouted:  # "OS" is no sign of Portuguese
            continue
        for language, common in COMMON_WORDS.items():
            votes[language] += (word.lower() in common) * (2 if word.islower() or not position else 1)
    latin = len(re.findall("[A-Za-z]{2,}", text))
    for language, script in _SCRIPTS.items():
        letters = len(re.findall(f"[{script}]", text))
        if letters > (0 if language in ("ja", "uk") else latin) and votes["en"] < max(2, latin / 4):
            return language
    best = max(COMMON_WORDS, key=lambda language: votes[language])
    # A table's row or a list has few little words, and a stray "per" or "El" among them means nothing.
    return best if votes[best] > votes["en"] + 1 and 5 * votes[best] >= len(words) else "en"
