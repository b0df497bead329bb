#!/usr/bin/env bash
# What the container runs. It listens beyond loopback, so it needs a token; one that it makes is kept.
set -euo pipefail

if [ -z "${RESEARCH_TOKEN:-}" ]; then
  kept="$RESEARCH_HOME/token"
  [ -s "$kept" ] || (umask 077 && python3 -c 'import secrets; print(secrets.token_urlsafe(24))' >"$kept")
  RESEARCH_TOKEN=$(cat "$kept")
  export RESEARCH_TOKEN
fi
research models pull >/dev/null || echo "Some models are missing. The first page says which." >&2
echo "Open http://127.0.0.1:8800/?token=$RESEARCH_TOKEN"
exec research serve --host 0.0.0.0 "$@"
