"""Every tuned number. Those marked "tuned" were chosen on the `tune` split of docs/benchmarks.md's data."""

# Evidence for one call is what the server reads in this many seconds, within these bounds.
READING_SECONDS = 6
EVIDENCE_TOKENS = (300, 6000)

# Pages read at the smallest budget, and how many of them are kept for the second hop.
PAGES = 6
HOP_PAGES = 2
HOP_SEARCHES = 4

# Reports, by depth, at the smallest budget.
SECTION_PAGES = {"quick": 1, "standard": 2, "deep": 3}
SECTION_WORDS = {"quick": 90, "standard": 90, "deep": 130}
ROUNDS = {"quick": 0, "standard": 1, "deep": 3}
REPORT_PACKS = {"quick": 20, "standard": 20, "deep": 60}  # the prompt allowance, in evidence budgets
TABLE_CELLS = 6
SMOOTHING_BUDGET = 1500  # from here a server is fast enough for a pass over the whole draft

# Selection. Scores are the ranker's logits.
PASSAGE_WORDS = 120
QUOTE_CHARS = 600
KEYWORD_CANDIDATES = 20  # passages that BM25 hands to the ranker, at the smallest budget
RANKED_PASSAGES = 8  # of those, how many are split into sentences
PASSAGE_WEIGHT = 0.5  # a sentence's score is blended with its passage's
LINK_BONUS = 4.0  # tuned: for the best sentence of a source that the question or a top sentence names
UNLINKED_PENALTY = 3.0  # tuned: for the other sources, once there is such a link
RELEVANCE_FLOOR = -2.0  # tuned: below it nothing is taken for an answer
TOPIC_FLOOR = -5.0  # no one sentence answers a broad question, so less suffices to go on and plan
TOPIC_WEIGHT = 0.4  # of a section's scores that comes from the whole question
KEYWORD_FLOOR = 0.4  # without the ranker: the share of a question's words that counts as relevant
SCORE_WINDOW = 8.0  # tuned: sentences this far below the best only distract the writer
CONFIDENT = 1.0  # tuned: a quotation this relevant may stand as the answer
SAME_WORDS = 0.8  # share of words at which two sentences are one
SAME_POINT = 0.6  # share of words at which two sentences are about one thing
COPY_SHARE = 0.8  # share of sentences at which two pages are one text
SIMILAR_FLOOR = 0.3  # the multilingual model's cosine below which a text is on another subject
HOST_SHARE = 0.6  # of a pack, while other hosts have relevant sentences

# Checking.
SUPPORT_SENTENCES = 3
# Tuned together: a claim is supported when the share of its words in the evidence, plus this weight times
# the log-odds of entailment, reaches SUPPORTED, and contradiction is less likely than DOUBT. Laxer values
# score a point higher on labelled claims, by passing claims with a third of their words unbacked.
ENTAILMENT_WEIGHT = 0.06
SUPPORTED = 0.45
DOUBT = 0.05
ANSWER_OVERLAP = 0.75  # of the words that an answer adds to its question; below it, the quote is safer
STRICT_SCORE = 0.75  # tuned: in a report, where the writer is freer, a lower score means embellishment
CONTRADICTED = 0.8
UNCHECKED_OVERLAP = 0.7  # with no entailment model, shared words are all there is
SAME_MEANING = 0.6  # the cosine that stands in for shared words between two languages
