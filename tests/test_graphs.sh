#!/bin/sh
# Gives the command ONNX models with functions, control flow, empty tensors and open dimensions.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/graphs" "$@"
