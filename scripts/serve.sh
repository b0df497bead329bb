#!/usr/bin/env bash
# The web UI and the HTTP API. Takes the arguments of `research serve`.
exec "$(dirname "$0")/run.sh" serve "$@"
