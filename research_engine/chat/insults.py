"""Abuse that its wording gives away: an insult, and a sign that it is aimed at the assistant."""

import re


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_FOUL_NAME = _any_of(  # these name nothing else
    r"""(?:dumb|smart)ass (?:ass|arse)(?:hole|hat|wipe) (?:dick|shit|knob)head (?:mother)?fucker
    fuck(?:wit|face) dipshit douchebag scumbag bitch cunt twat wanker tosser bellend numbnuts"""
)
_NAME_CALLED = _any_of(
    rf"""{_FOUL_NAME} idiot moron imbecile jackass ass arse bastard loser dummy (?:dim|half|nit)-?wit
    (?:block|bone|knuckle|air|meat|fat)head (?:bird|pea|lame)-?brain retard cretin prick dick douche scum
    muppet numbskull numpty dunce dolt buffoon simpleton ignoramus nincompoop clown fool jerk
    arschloch trottel connard idiota"""
)
_INSULT = _any_of(
    rf"""{_NAME_CALLED}s? stupid\w* dumb\w* idiotic moronic useless worthless pathetic incompetent brainless
    clueless mindless witless brain-?dead inept dense thick lazy lousy annoying garbage trash junk rubbish
    shit\w* crap\w* joke waste disgrace embarrassment failure worst terrible awful hopeless
    dumm\w* nutzlos\w*"""
)
_MACHINE = _any_of("bot chatbot assistant ai machine program robot")
_FILLER = _any_of(
    r"""so such just a an the this that very always \w+ly complete total absolute utter damn \w*fucking?
    bloody little piece pile heap of most being too still"""
)
_YOU_ARE = rf"you(?: are)?|are you|du(?: bist)?|your (?:answers?|replies) (?:is|are)|this {_MACHINE} is"
_CLAUSE = r"(?:^|[,.!?] |\b(?:hey|hi|hello|oi|yo|ok|okay|bye|thanks|listen|just|oh|please) )"
_ABUSE = re.compile(
    rf"(?<!say )(?<!said )(?<!calls )(?<!call )(?<!called )\b(?:{_YOU_ARE}) (?:{_FILLER} )*{_INSULT}\b"
    r"(?![ -](?:collect|about|with|heat|(?:\w+ )?down))"
    # a name that is called, at the start of a clause; or a foul one at the end, unless it is being discussed
    rf"|{_CLAUSE}(?:{_FILLER} |{_INSULT} )*(?:(?<!an )(?<!a )(?<!the ){_NAME_CALLED}|{_INSULT} {_MACHINE})"
    r"(?:$|[,.!?]| (?:wh|how|tell|give|answer))"
    rf"|^(?!.*\b(?:call\w*|word|term|mean\w*|define|say\w*|said|my|an?|the) (?:\w+ )?{_FOUL_NAME})"
    rf".*\b{_FOUL_NAME}\W*$"
    rf"|\b{_INSULT}(?: \w+)? (?:like|than|as) you\b|\bwhat an? (?:\w+ )?{_INSULT}(?: \w+)? you\b"
    r"|\byour (?:(?:tiny|little|puny|feeble|stupid|dumb|useless|pea) )+(?:brain|mind|circuits|head)"
    rf"|{_CLAUSE}(?:shut (?:the \w+ )?up|go to hell|drop dead|get lost|go die|eat shit|stfu|gtfo|kys|f you)\b"
    r"|\b(?:(?:fuck|screw|damn|hate) (?:you|off|yourself)|(?:piss|sod|bugger) off|you suc?k|kill yourself)\b"
    r"|halt(?:'s| die| das) (?:maul|klappe)|ta gueule|闭嘴|你[是个真这]*(?:笨蛋|白痴|废物|垃圾)"
)
_QUOTED = re.compile(r"[\"“«][^\"“”«»]*[\"”»]|(?<!\w)['‘].*?['’](?!\w)")
_SHORTHAND = {"u": "you", "r": "are", "ur": "you are", "youre": "you are", "you're": "you are", "im": "i'm"}
_ADDRESSES = re.compile(
    rf"(?<!how do )(?<!how can )(?<!what do )\b(?:you|your|yourself|this (?:{_MACHINE}|thing|software))\b"
)


def as_spoken(message: str) -> str:
    """In lower case and spelled out, without words in quotation marks, which are being asked about."""
    plain = _QUOTED.sub("that", message.lower()).replace("’", "'")
    return re.sub(r"(?<![\w.])[a-z']+(?!\.?\w)", lambda word: _SHORTHAND.get(word[0], word[0]), plain)


def insults(spoken: str) -> bool:
    return bool(_ABUSE.search(spoken))


def addresses_the_assistant(spoken: str) -> bool:
    return bool(_ADDRESSES.search(spoken))
