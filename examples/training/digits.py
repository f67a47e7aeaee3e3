"""Trains a network of absolute-difference convolutions on scikit-learn's digits, and plots its loss.

It needs clconv, torch, scikit-learn and matplotlib, and writes loss.png.
"""

from pathlib import Path
from typing import Any

import clconv.torch
import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

EPOCHS, BATCH = 12, 64
distance = clconv.torch.function(Path(__file__).with_name("absolute-difference.seg"))


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.rand(3, 3, inputs, outputs))
        # Distances are large and never negative, so they need centring.
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Any) -> Any:
        y = distance(x.permute(0, 2, 3, 1), self.weights).permute(0, 3, 1, 2)
        return self.norm(-y).relu()


def train(network: Any, pictures: Any, labels: Any) -> list[float]:
    optimiser = torch.optim.Adam(network.parameters())
    steps = len(pictures) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=EPOCHS * steps)
    losses = []
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(pictures)).split(BATCH)[:steps]:
            loss = nn.functional.cross_entropy(network(pictures[batch]), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
    return losses


def main() -> float:
    torch.manual_seed(0)
    digits = load_digits()
    pictures = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    seen, held_out, labels, answers = train_test_split(pictures, torch.tensor(digits.target), random_state=0)
    network = nn.Sequential(
        Layer(1, 16), Layer(16, 32), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(32 * 16, 10)
    )
    figure = Figure()
    figure.add_subplot(xlabel="step", ylabel="loss").semilogy(train(network, seen, labels))
    figure.savefig("loss.png")
    accuracy = float((network.eval()(held_out).argmax(1) == answers).float().mean())
    print(f"{accuracy:.1%} of {len(answers)} held-out digits are right; loss.png has the loss")
    return accuracy


if __name__ == "__main__":
    main()
