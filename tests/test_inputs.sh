#!/bin/sh
# Gives the commands pictures, files as users and converters save them, awkward names, and sources past the limits.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/inputs" "$@"
