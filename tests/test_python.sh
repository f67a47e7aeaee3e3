#!/bin/sh
# The Python package, on the libraries that `make staged` installs.
set -eu
CLCONV_PREFIX=$(dirname "$(find "$BUILD_DIR/staged" -type d -name bin)")
XDG_CACHE_HOME=$(mktemp -d)
trap 'rm -rf "$XDG_CACHE_HOME"' EXIT
export CLCONV_PREFIX XDG_CACHE_HOME PYTHONPATH="$SOURCE_DIR/python"
/usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/python" "$@"
