#!/usr/bin/env bash
# Set up, start what is missing, then ask; or, with no question, serve. Takes the arguments of either.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/scripts/common.sh"

python=$(find_python)
plan=$("$python" "$ROOT/scripts/preflight.py" "$@")
case "$plan" in
  help) exit 0 ;;
  *start-searxng) "$ROOT/scripts/start-searxng.sh" ;;
esac
"$ROOT/scripts/setup.sh"
exec "$BIN/research" "${plan%% *}" "$@"
