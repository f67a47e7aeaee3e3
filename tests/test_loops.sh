#!/bin/sh
# Loops, recurrent layers and the ends of detectors, against NumPy and the recorded results of their own runtimes.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/loops" "$@"
