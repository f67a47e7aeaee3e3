"""What `explain`, `check` and `bench` give. A notebook shows the first and the last as HTML."""

import html
from dataclasses import dataclass
from typing import Any

COLUMNS = "name", "result", "algorithm", "schedule", "executed_macs", "groups", "tuning", "reason"


class Explanation(dict[str, Any]):
    """The object that `clconvc explain --json` prints. As a string it is that command's text."""

    def __init__(self, facts: dict[str, Any], text: str) -> None:
        super().__init__(facts)
        self.text = text

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        rows = ["".join(f"<th>{column}</th>" for column in COLUMNS)]
        for kernel in self["kernels"]:
            rows.append("".join(f"<td>{html.escape(str(kernel[column]))}</td>" for column in COLUMNS))
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


class Profile(dict[str, Any]):
    """The object that `clconvc bench --json --kernels` prints. `page` is its HTML."""

    def __init__(self, facts: dict[str, Any], page: str) -> None:
        super().__init__(facts)
        self.page = page

    def _repr_html_(self) -> str:
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.page)}"></iframe>'


@dataclass(frozen=True)
class Difference:
    """Between an output and the reference's. `count` elements are off by more than is allowed."""

    name: str
    count: int
    largest: float
    allowed: float

    @property
    def agrees(self) -> bool:
        return not self.count
