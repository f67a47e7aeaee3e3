#!/bin/sh
# Native code as its users meet it: plans, objects for several CPUs, and the pool of threads.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/native" "$@"
