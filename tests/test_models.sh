#!/bin/sh
# Runs the command on small ONNX and TFLite models, which tests/models writes.
set -eu
exec /usr/bin/python3 -B "$SOURCE_DIR/tests/models/suite.py" "$BUILD_DIR/clconvc" "$@"
