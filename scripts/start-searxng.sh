#!/usr/bin/env bash
# Start SearXNG in Docker on 127.0.0.1:8888, and wait until it answers.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

python=$(find_python)
docker info >/dev/null 2>&1 ||
  die 4 "Docker is not running. Start it, set SEARXNG_URL to a SearXNG elsewhere, or use --search duckduckgo."
docker compose -f "$ROOT/docker-compose.yml" up --detach --no-recreate searxng >&2 ||
  die 4 "Docker could not start SearXNG; its message is above."
mkdir -p "$STATE"
docker compose -f "$ROOT/docker-compose.yml" ps --quiet searxng >"$STATE/searxng.container"
"$python" "$ROOT/scripts/preflight.py" --wait-for-searxng
