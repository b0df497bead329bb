"""Every tuned number. Those marked "tuned" were chosen on the `tune` split of docs/benchmarks.md's data."""

# Evidence for one call is what the server reads in this many seconds, within these bounds.
READING_SECONDS = 6
EVIDENCE_TOKENS = (300, 6000)

# Pages read at the smallest budget, and how many of them are kept for the second hop.
PAGES = 6
HOP_PAGES = 2
HOP_SEARCHES = 4
TRAIL_STEPS = {"quick": 1, "standard": 3, "deep": 4}  # from source to source, for a look-up
OPEN_SHARE = 0.3  # tuned: of the question's words, which the best sentence must leave open to start one
STEP_FLOOR = -4.0  # tuned: a trail ends when no next step scores this much

# Reports, by depth, at the smallest budget.
SECTION_PAGES = {"quick": 1, "standard": 2, "deep": 3}
SECTION_WORDS = {"quick": 90, "standard": 110, "deep": 145}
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
TOPIC_WEIGHT = 0.5  # of a section's scores that comes from the whole question
OWN_WORDS_WEIGHT = 0.3  # of a sentence's score without its title and headings, added in a section
SUBSTANCE_BONUS = 0.2  # for each of its first ten content words, so that captions give way to statements
SEQUELS = 3  # of a section's best sentences, how many bring the sentences after them
KEYWORD_FLOOR = 0.4  # without the ranker: the share of a question's words that counts as relevant
SCORE_WINDOW = 8.0  # tuned: sentences this far below the best only distract the writer
SECTION_WINDOW = 4.5  # tuned: the same, for a section of a report
CONFIDENT = 1.0  # tuned: a quotation this relevant may stand as the answer
SAME_WORDS = 0.8  # share of words at which two sentences are one
SAME_POINT = 0.6  # share of words at which two sentences are about one thing
COPY_SHARE = 0.8  # share of sentences at which two pages are one text
SIMILAR_FLOOR = 0.3  # the multilingual model's cosine below which a text is on another subject
HOST_SHARE = 0.6  # of a pack, while other hosts have relevant sentences

# The library. A broad question over this many documents is a survey.
SURVEY_DOCUMENTS = 20
SURVEY_RANKED = 300  # the most documents whose best chunk the ranker reads
SURVEY_READ = 24  # of the relevant ones, how many are taken up, at the smallest budget
SURVEY_RELEVANT = 6  # from this many relevant documents, evidence is spread across them
SURVEY_SENTENCES = 2  # from one document, while others have something to say
NEAR_FLOOR = 0.2  # the cosine below which the nearest vector is on another subject

# Chat. A message's cosine with the nearest examples of a kind; chosen on model-written messages.
ABUSE_LIKENESS = {1: 0.34, 2: 0.22}  # by how many signs there are that it is aimed at the assistant
SMALL_TALK_LIKENESS = 0.45
CHATTER_LIKENESS = 0.3  # the same, for a sentence that holds or follows a greeting

# Spotting. A margin is the spotter's log-odds of its answer against none.
SPOTTED_PASSAGES = 3
RANK_WEIGHT = 1.5  # tuned: of a passage's score, beside its margin
NO_ANSWER = -7.0  # tuned: below it the writer is not called
SURE_ANSWER = 0.0  # tuned: from here the marked sentence may stand as the answer

# Checking.
SUPPORT_SENTENCES = 3
# Tuned together: a claim is supported when the share of its words in the evidence, plus this weight times
# the log-odds of entailment, reaches SUPPORTED, and contradiction is less likely than DOUBT.
ENTAILMENT_WEIGHT = 0.08
SUPPORTED = 0.57
DOUBT = 0.3
# A writer borrows the evidence's words, so in its claims they prove less, and entailment must be this likely.
# A short answer also borrows its question's premise. Chosen on model-labelled claims of real runs.
OWN_ENTAILMENT = {"answer": 0.975, "report": 0.95}
ANSWER_OVERLAP = 0.75  # of the words that an answer adds to its question; below it, the quote is safer
STRICT_OVERLAP = 0.75  # tuned: in a report, where the writer is freer, fewer shared words mean embellishment
CONTRADICTED = 0.8
UNCHECKED_OVERLAP = 0.7  # with no entailment model, shared words are all there is
SAME_MEANING = 0.6  # the cosine that stands in for shared words between two languages
