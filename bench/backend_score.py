"""Scores clconv.backend with ONNX's own runner, on its node cases. It needs clconv and onnx."""

import unittest
import warnings
from collections import Counter

import clconv.backend
from onnx.backend.test import BackendTest


def main() -> None:
    warnings.simplefilter("ignore")
    # The other suites download models.
    cases = BackendTest(clconv.backend, __name__).test_cases["OnnxBackendNodeModelTest"]
    names = [name for name in unittest.defaultTestLoader.getTestCaseNames(cases) if name.endswith("_cpu")]
    verdicts: Counter[str] = Counter()
    for name in names:
        result = unittest.TestResult()
        cases(name).run(result)
        trace = "".join(text for _, text in result.errors + result.failures)
        verdict = "passed" if not trace else "refused" if "UnsupportedError" in trace else "failed"
        verdicts[verdict] += 1
        if verdict == "failed":
            print(name, trace[trace.rfind("Error") :].strip().replace("\n", " ")[:200], flush=True)
    print(f"of {len(names)} cases:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))


if __name__ == "__main__":
    main()
