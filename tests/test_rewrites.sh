#!/bin/sh
# Gives the passes programs that they match and that are no plain convolution, with right values from NumPy.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/rewrites" "$@"
