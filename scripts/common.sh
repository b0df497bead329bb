# shellcheck shell=bash
# Sourced by the other scripts. They never change directory, so relative paths stay the caller's.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BIN="$ROOT/.venv/bin"
STATE="${RESEARCH_STATE_DIR:-$ROOT/.run}"
export ROOT BIN STATE
# Setup compiles only what gets imported, to keep .venv small. Uncached, that would cost seconds at each start.
unset PYTHONDONTWRITEBYTECODE
[ -f .env ] || export RESEARCH_ENV_FILE="${RESEARCH_ENV_FILE:-$ROOT/.env}"

say() { printf '%s\n' "$*" >&2; }
die() { say "$2"; exit "$1"; }

find_python() {
  local candidate
  for candidate in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11; do
    if "$candidate" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      printf '%s\n' "$candidate"
      return
    fi
  done
  die 4 "Python 3.11 or later with venv is needed. Install it (Debian: apt install python3-venv), or set PYTHON."
}

# Prints the recorded id of a service that is still running. The start time tells a reused id apart.
running() {
  local pid started
  [ -f "$STATE/$1.pid" ] && read -r pid started <"$STATE/$1.pid" || return 1
  [ -n "$started" ] && kill -0 "$pid" 2>/dev/null && [ "$(start_time "$pid")" = "$started" ] && printf '%s\n' "$pid"
}

record() { printf '%s %s\n' "$2" "$(start_time "$2")" >"$STATE/$1.pid"; }

# Prints nothing for a process that has ended. A minimal Linux has no `ps`, and BusyBox's lacks `lstart`.
start_time() {
  local stat fields
  if stat=$(LC_ALL=C TZ=UTC ps -o stat= -o lstart= -p "$1" 2>/dev/null); then
    read -ra fields <<<"$stat"
    [[ ${fields[0]} == Z* ]] || printf '%s\n' "${fields[*]:1}"
  elif read -r stat 2>/dev/null <"/proc/$1/stat"; then
    read -ra fields <<<"${stat##*) }"
    [ "${fields[0]}" = Z ] || printf '%s\n' "${fields[19]}"
  fi
}

server_kind() { if [ "$1" = embed ]; then echo embedding; else echo model; fi; }

# Starts `research models serve ARGS…` in the background under a name, and waits until it serves.
start_server() {
  local name=$1 pid
  shift
  if pid=$(running "$name"); then
    say "The $(server_kind "$name") server is already running (process $pid)."
    return
  fi
  [ -x "$BIN/research" ] || "$ROOT/scripts/setup.sh"
  [ "$name" != llm ] || "$BIN/research" models pull >/dev/null
  mkdir -p "$STATE"
  : >"$STATE/$name.log"
  nohup "$BIN/research" models serve "$@" >>"$STATE/$name.log" 2>&1 </dev/null &
  record "$name" $!
  until grep '^Serving ' "$STATE/$name.log" >&2; do
    running "$name" >/dev/null || die 4 "The $(server_kind "$name") server did not start: $(tail -n 1 "$STATE/$name.log")"
    sleep 0.5
  done
}
