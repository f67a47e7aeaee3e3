"""usage: main.py [PART OF A TEST'S NAME]. Each test runs in an empty folder."""

import contextlib
import sys
import tempfile
import traceback

import limits
import names
import pictures
import saved_files


def main(wanted=""):
    modules = limits, names, pictures, saved_files
    tests = [test for module in modules for name, test in vars(module).items() if name.startswith("test_")]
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
