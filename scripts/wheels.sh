#!/usr/bin/env bash
# Check that the pinned packages have wheels for each system and Python that the README names. It asks the index.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

resolves() {
  "$BIN/uv" pip compile --quiet "$ROOT/pyproject.toml" --constraint "$ROOT/constraints.txt" --no-python-downloads \
    --python "$BIN/python" --only-binary :all: --python-version "$1" --python-platform "$2" >/dev/null ||
    die 1 "Python $1 on $2 cannot install from wheels; the reason is above."
}

for version in 3.11 3.12 3.13 3.14; do
  for system in x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-pc-windows-msvc; do
    resolves "$version" "$system"
  done
  MACOSX_DEPLOYMENT_TARGET=14.0 resolves "$version" aarch64-apple-darwin
  if [ "$version" != 3.14 ]; then # no onnxruntime has both it and these
    MACOSX_DEPLOYMENT_TARGET=13.0 resolves "$version" aarch64-apple-darwin
    MACOSX_DEPLOYMENT_TARGET=13.0 resolves "$version" x86_64-apple-darwin
  fi
done
say "Every system resolves."
