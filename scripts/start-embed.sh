#!/usr/bin/env bash
# Keep an embedding server running on port 8082: start-embed.sh MODEL.gguf. Then set EMBED_BASE_URL to it.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

[ $# -gt 0 ] || die 2 "Usage: scripts/start-embed.sh MODEL [--port N], where MODEL is an embedding model's GGUF file."
start_server embed --embeddings --port 8082 "$@"
