// The evidence of a claim that has changed since an earlier run. It carries its quotes, since that run may be gone.

const OUTCOMES = { changed: "unsupported", unbacked: "unsupported", unchecked: "unread", new: "supported" };

export function changeEvidence({ kind, claim, location, was, now, reason, quotes_then, quotes_now }) {
  // Results of format 4 have only the words.
  const bare = (quote) => (quote ? [{ location, title: location, quote, before: "", after: "", lead_in: "" }] : []);
  const quotes = [
    ...(quotes_now.length ? quotes_now : bare(now)).map((quote) => ({ ...quote, context: "as it is now" })),
    ...(quotes_then.length ? quotes_then : bare(was)).map((quote) => ({ ...quote, context: "as it was then" })),
  ];
  return {
    claim: {
      text: claim,
      verdict: OUTCOMES[kind],
      published: true,
      reason: kind === "changed" ? "its source has changed" : reason,
      citations: quotes.map((quote, at) => ({ ...quote, source: at + 1 })),
    },
    sources: quotes.map(({ location, title }, at) => ({ id: at + 1, location, title: title || location })),
    load: async (quote) => ({ ...quote, original: /^https?:/.test(quote.location) && quote.location }),
  };
}
