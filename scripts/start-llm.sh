#!/usr/bin/env bash
# Keep a model server running on PORT (8081), so that commands need not load the model.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

if pid=$(running llm); then
  say "The model server is already running (process $pid)."
  exit 0
fi
[ -x "$BIN/research" ] || "$ROOT/scripts/setup.sh"
"$BIN/research" models pull >/dev/null
mkdir -p "$STATE"
: >"$STATE/llm.log"
nohup "$BIN/research" models serve "$@" >>"$STATE/llm.log" 2>&1 </dev/null &
record llm $!
until grep '^Serving ' "$STATE/llm.log" >&2; do
  running llm >/dev/null || die 4 "The model server did not start: $(tail -n 1 "$STATE/llm.log")"
  sleep 0.5
done
