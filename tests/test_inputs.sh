#!/bin/sh
# Gives the commands pictures, files that are not what they seem, awkward names, and sources past the limits.
set -eu
export PYTHONPATH="$SOURCE_DIR/tests/models"
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/inputs/main.py" "$@"
