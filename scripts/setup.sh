#!/usr/bin/env bash
# Make .venv and pull the models. Does nothing that is already done.
#   --dev   add the test tools, and pull the `tiny` model in place of yours
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

python=$(find_python)
extra=""
case "${1:-}" in
  --dev) extra="[dev]" ;;
  "") ;;
  *) die 2 "Usage: scripts/setup.sh [--dev]" ;;
esac

install_with() {
  "$BIN/python" -m pip install --quiet --no-compile --prefer-binary --disable-pip-version-check \
    -c "$ROOT/constraints.txt" -e "$ROOT$1" >&2
}

mkdir -p "$STATE"
until mkdir "$STATE/setup.lock" 2>/dev/null; do
  sleep 2
  if running setup >/dev/null; then say "Waiting for another setup"; else rmdir "$STATE/setup.lock" || true; fi
done
record setup $$
trap 'rm -rf "$STATE/setup.lock" "$STATE/setup.pid"' EXIT

wanted="$ROOT $(cat "$ROOT/pyproject.toml" "$ROOT/constraints.txt" | cksum)"
stamp="$ROOT/.venv/installed${extra:+-dev}"
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
  say "Installing research-engine into $ROOT/.venv; this takes a minute or two"
  "$python" -m venv "$ROOT/.venv"
  install_with "$extra" ||
    die 4 "pip could not install the packages; its message is above. Check the network and run this again."
  "$BIN/python" -P -c 'import research_engine.web.app, research_engine.readers.html' # caches their bytecode
  printf '%s\n' "$wanted" | tee "$ROOT/.venv/installed" >"$stamp"
fi

# Playwright is a quarter of the install, and of use only beside a browser.
browser=$("$BIN/python" "$ROOT/scripts/preflight.py" --browser)
if [ "$browser" != nothing ]; then
  { install_with "[browser]" && { [ "$browser" = driver ] || "$BIN/playwright" install --only-shell chromium >&2; }; } ||
    say "The browser could not be set up, so pages that need one will be listed as unread."
fi

[ -z "$extra" ] || "$BIN/research" models pull tiny >/dev/null
env ${extra:+MODEL=tiny} "$BIN/research" models pull >/dev/null
