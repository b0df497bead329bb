#!/usr/bin/env bash
# The `research` command of this clone, without activating .venv.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

[ -x "$BIN/research" ] || "$ROOT/scripts/setup.sh"
exec "$BIN/research" "$@"
