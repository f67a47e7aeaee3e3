#!/bin/sh
# Derived gradients, held against finite differences.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/gradients" "$@"
