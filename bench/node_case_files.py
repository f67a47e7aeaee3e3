"""Writes the node cases of the onnx package as folders. The package holds them only as code."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

TYPES = {"BOOL", "INT8", "UINT8", "INT16", "INT32", "UINT32", "INT64", "FLOAT16", "FLOAT", "DOUBLE"}


def has_our_types(model: Any) -> bool:
    """A sequence or an optional has the element type UNDEFINED here."""
    ends = [*model.graph.input, *model.graph.output]
    return all(onnx.TensorProto.DataType.Name(end.type.tensor_type.elem_type) in TYPES for end in ends)


def write_case(case: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    for stem, values in zip(("input", "output"), case.data_sets[0], strict=True):
        for index, value in enumerate(values):
            array = onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
            np.save(folder / f"{stem}_{index}.npy", np.array(array, order="C"))


def write_cases(folder: Path) -> None:
    """Writes those whose types we have, and last `cases.json`, which lists all."""
    with warnings.catch_warnings(action="ignore"):
        cases = {case.name: case for case in collect_testcases()}
    listing = {}
    for name, case in sorted(cases.items()):
        # An expanded case counts for the function that it spells out.
        nodes = cases.get(name.partition("_expanded")[0], case).model.graph.node
        listing[name] = {
            "operator": [node.op_type for node in nodes if node.op_type != "Constant" or len(nodes) == 1][0],
            "has_our_types": has_our_types(case.model),
            "rtol": case.rtol,
            "atol": case.atol,
        }
        if listing[name]["has_our_types"]:
            write_case(case, folder / name)
    (folder / "cases.json").write_text(json.dumps({"version": onnx.__version__, "cases": listing}))
