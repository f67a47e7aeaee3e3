"""Writes a network and its input into a folder. It runs in the environment that `zoo.py` installs."""

import argparse
from pathlib import Path

import numpy as np
from network_models import INPUT_SHAPE, NETWORKS


def write(folder: Path) -> None:
    """The folder is named NAME[-SIDE[-BATCH]]."""
    name, *sizes = folder.name.split("-")
    side = int(sizes[0]) if sizes else INPUT_SHAPE[2]
    shape = (int(sizes[1]) if sizes[1:] else 1, INPUT_SHAPE[1], side, side)
    model = NETWORKS[name]()
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = size
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = shape[0]
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input.npy", np.random.default_rng(2).normal(size=shape).astype(np.float32))
    (folder / "model.onnx").write_bytes(model.SerializeToString())


def main() -> None:
    actions = {"write": write}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path, help="named after the network")
    options = parser.parse_args()
    actions[options.action](options.folder)


if __name__ == "__main__":
    main()
