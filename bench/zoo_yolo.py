"""Adds YOLO detectors with seeded weights to a zoo, as their publisher's exporter writes them.

It needs the packages ultralytics, onnx and onnxslim. Each network is built from the package's own
configuration, and nothing is downloaded.
"""

import argparse
import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from zoo_inputs import as_picture, draw_page, draw_portrait

NAMES = ["yolov5n", "yolov8n", "yolo11n"]
SIDE = 640


def settle_statistics(network: Any) -> None:
    """With its batch norms' first statistics a deep network's outputs vanish, and any answer would pass."""
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
            module.train()
            torch.nn.init.normal_(module.bias, std=0.1)
    pictures = [as_picture(draw, (1, 3, SIDE, SIDE)) for draw in (draw_portrait, draw_page)]
    with torch.no_grad():
        network(torch.cat([torch.tensor(picture, dtype=torch.float32) for picture in pictures]))
    network.eval()


def export(name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        # The package reads these as it loads. Otherwise it installs packages, and reports its use.
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=scratch)
        from ultralytics import YOLO

        torch.manual_seed(0)
        detector = YOLO(f"{name}.yaml")
        settle_statistics(detector.model)
        shutil.move(detector.export(format="onnx", imgsz=SIDE), folder / f"{name}.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES, help="configurations, such as yolo11n-seg")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        export(name, options.folder.resolve())


if __name__ == "__main__":
    main()
