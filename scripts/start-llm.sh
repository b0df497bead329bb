#!/usr/bin/env bash
# Keep a model server running on PORT (8081), so that commands need not load the model.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

start_server llm "$@"
