#!/usr/bin/env bash
# Set up, lint, type-check and test. With arguments, it only passes them to pytest.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

"$ROOT/scripts/setup.sh" --dev
cd "$ROOT"
if [ $# -eq 0 ]; then
  "$BIN/ruff" check
  "$BIN/ruff" format --check
  "$BIN/mypy"
  "$BIN/lint-imports"
  if command -v shellcheck >/dev/null || [ -n "${CI:-}" ]; then
    shellcheck -x start-all.sh scripts/*.sh .ci/run
  fi
fi
exec "$BIN/pytest" "$@"
