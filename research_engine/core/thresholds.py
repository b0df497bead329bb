"""Every tuned number. docs/benchmarks.md names the data; only its `tune` rows were used."""

# Budgets, by depth. A call's evidence is what the server reads in these seconds, within these tokens.
READING_SECONDS = {"quick": 6, "standard": 40, "deep": 40}
EVIDENCE_TOKENS = {"quick": (700, 6000), "standard": (2400, 24_000), "deep": (1600, 24_000)}
PAGES = {"quick": 6, "standard": 15, "deep": 6}  # read at the smallest budget; deep's are for each part
ANSWER_WORDS = {"quick": (60, 170), "standard": (200, 700), "deep": (200, 500)}  # they grow with the budget
ROUNDS = {"quick": 0, "standard": 1, "deep": 3}

# Selection.
PASSAGE_WORDS = 120
QUOTE_CHARS = 600
CANDIDATES = 20  # sections that keywords hand on for each query, at the smallest budget
SECTION_TOKENS = 500  # or less, so that the budget holds LEAST_SECTIONS
LEAST_SECTIONS = 3
OTHER_SOURCES = 3  # a section's place is multiplied by this, unless its source has one of the first places
RECAP_FROM = 1200  # tokens of evidence, after which its best sentences are shown again
RECAP_TOKENS = 350
MENTIONS = 10  # of a product, from which a page is about it
FUSION = 10  # reciprocal rank's constant
EMBEDDED_CHARS = 220_000  # for one run: about ten seconds on two cores
NEAR_FLOOR = 0.2  # the cosine below which a text is on another subject
RELEVANT = -5.0  # the ranker's score from which a collection's document counts as relevant

# Shares of words or sentences at which two texts are alike.
SAME_WORDS = 0.8  # two sentences are one
SAME_POINT = 0.6  # two sentences are about one thing
KEEPS_THE_POINT = 0.25  # a repair is of the sentence that failed
COPY_SHARE = 0.8  # two pages are one text
VERSIONS = 0.25  # two documents are versions of each other

# Checking. The first three are an entailment model's probabilities.
ENTAILED = 0.8
FOREIGN_ENTAILED = 0.993  # the multilingual model's, which passes more that is wrong
CONTRADICTED = 0.8
APPLIED = 0.5  # the share of its words that advice must take from its facts and the question
FORMULA_WORDS = 4  # of its own that a sentence with a formula may have, for its unit and direction
SUPPORT_SENTENCES = 7
ROUNDING = 0.1  # how far "about" or "more than" may be from the source's figure
UNCHECKED_OVERLAP = 0.7  # with no entailment model, shared words are all there is
SAME_MEANING = 0.6  # the cosine that stands in for shared words between two languages
