"""Runs the tests of each module in a folder. Each test starts in an empty folder of its own.
Those named slow_test_* run only if FULL_TESTS is set, or if a name is given.

usage: run_folder.py FOLDER [PART OF A TEST'S NAME]
"""

import contextlib
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path


def main(folder, wanted=""):
    sys.path += [folder, str(Path(__file__).parent.with_name("models"))]
    modules = [importlib.import_module(path.stem) for path in sorted(Path(folder).glob("*.py"))]
    prefixes = ("test_", "slow_test_") if wanted or "FULL_TESTS" in os.environ else ("test_",)
    tests = [test for module in modules for name, test in vars(module).items() if name.startswith(prefixes)]
    tests = [test for test in tests if wanted in f"{test.__module__}.{test.__name__}"]
    failed = 0
    for test in tests:
        with tempfile.TemporaryDirectory() as path, contextlib.chdir(path):
            try:
                test()
            except Exception:
                failed += 1
                print(f"FAIL {test.__name__}\n{traceback.format_exc()}", flush=True)
    print(f"{len(tests) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
