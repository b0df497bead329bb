#!/usr/bin/env bash
# Stop what these scripts started, by its recorded id: `llm`, `embed`, `searxng`, or by default all.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

[ $# -gt 0 ] || set -- llm embed searxng
for service in "$@"; do
  case "$service" in
    llm | embed)
      if pid=$(running "$service"); then
        kill "$pid"
        for _ in $(seq 50); do running "$service" >/dev/null && sleep 0.2; done
        if running "$service" >/dev/null; then kill -9 "$pid"; fi
        say "Stopped the $(server_kind "$service") server."
      fi
      rm -f "$STATE/$service.pid"
      if [ "$service" = llm ] && [ -x "$BIN/research" ]; then
        idle=$("$BIN/research" models stop 2>&1) || die $? "$idle"
        [ -n "$pid" ] || say "$idle" # after "Stopped", a line on idle models would read as a denial
      fi
      ;;
    searxng)
      if [ -s "$STATE/searxng.container" ]; then
        docker stop "$(cat "$STATE/searxng.container")" >/dev/null && say "Stopped SearXNG."
      fi
      rm -f "$STATE/searxng.container"
      ;;
    *) die 2 "Usage: scripts/stop.sh [llm] [embed] [searxng]" ;;
  esac
done
