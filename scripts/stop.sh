#!/usr/bin/env bash
# Stop what these scripts started, by its recorded id: `llm`, `searxng`, or by default both.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

[ $# -gt 0 ] || set -- llm searxng
for service in "$@"; do
  case "$service" in
    llm)
      if pid=$(running llm); then
        kill "$pid"
        for _ in $(seq 50); do running llm >/dev/null && sleep 0.2; done
        if running llm >/dev/null; then kill -9 "$pid"; fi
        say "Stopped the model server."
      fi
      rm -f "$STATE/llm.pid"
      ;;
    searxng)
      if [ -s "$STATE/searxng.container" ]; then
        docker stop "$(cat "$STATE/searxng.container")" >/dev/null && say "Stopped SearXNG."
      fi
      rm -f "$STATE/searxng.container"
      ;;
    *) die 2 "Usage: scripts/stop.sh [llm] [searxng]" ;;
  esac
done
