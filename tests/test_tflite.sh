#!/bin/sh
# Gives the command TFLite models with subgraphs, indexing, logic, empty tensors and open dimensions.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/support/run_folder.py" "$SOURCE_DIR/tests/tflite" "$@"
