"""Statements that share outer axes, as normalisations, gates and attention do. The reference judges them."""

import numpy as np
from products import Seg

MOST_POINTS = 60000


class Rows:
    """Every array has three dimensions, and values within about -1 to 1, so that no error is magnified."""

    writer = Seg

    def __init__(self, c, settings):
        self.c, self.name = c, f"r{c.seed}"
        self.random = np.random.RandomState(c.seed)
        self.sizes = (1, 2, 3, 4, 7, 8, 16, 21, 33, 64, 130)[: 6 if settings.small else None]
        self.params, self.feeds, self.lets, self.pool = [], [], [], []
        shape = [c.pick(*self.sizes[:4]), self.size(), self.size()]
        self.pool.append((self.param(shape), shape))
        steps = [self.normalise, self.weigh, self.combine, self.attend, self.move, self.filter]
        for _ in range(c.between(2, 6)):
            c.pick(*steps)(*(c.pick(*self.pool[::-1]) if c.chance(0.2) else self.pool[-1]))
        made = [name for name, _ in self.pool[1:]]
        self.outputs = [name for name in made[:-1] if c.chance(0.08)] + made[-1:]

    def size(self):
        return self.c.pick(*self.sizes)

    def param(self, shape, is_const=False):
        name = f"{self.name}_p{len(self.params)}"
        self.params.append(f"{'const ' * is_const}{name}: f32{shape}")
        self.feeds.append(self.random.uniform(-1, 1, shape).astype("float32"))
        return name

    def let(self, shape, value, fold=None, length=1):
        """An array over a, b and c. With a `fold`, each element combines `length` values along j."""
        name = f"{self.name}_{len(self.lets)}"
        axes = ", ".join(f"{axis} < {extent}" for axis, extent in zip("abc", shape, strict=True))
        form = f"reduce({axes}; j < {length}) with {fold}" if fold else f"map({axes})"
        self.lets.append(f"let {name} = {form} {{ {value} }};")
        self.pool.append((name, shape))
        return name

    @staticmethod
    def read(name, **indices):
        return f"{name}[{', '.join(indices.get(axis, axis) for axis in 'abc')}]"

    def normalise(self, x, shape):
        at = self.c.pick(2, 2, 1, 0)
        axis, kept = "abc"[at], [1 if d == at else extent for d, extent in enumerate(shape)]
        element, fold = self.read(x, **{axis: "j"}), self.c.pick("add", "max", "min")
        term = f"{element} / {shape[at]}.0" if fold == "add" else element
        centre = self.read(self.let(kept, term, fold, shape[at]), **{axis: "0"})
        power = self.let(shape, f"exp(0.5 * ({self.read(x)} - {centre}))")
        total = self.let(kept, self.read(power, **{axis: "j"}), "add", shape[at])
        self.let(shape, f"{self.read(power)} * {shape[at] / 3} / {self.read(total, **{axis: '0'})}")

    def weigh(self, x, shape):
        at = self.c.pick(2, 2, 1)
        axis, result = "abc"[at], [self.size() if d == at else extent for d, extent in enumerate(shape)]
        weights = self.param([result[at], shape[at]], True)
        total = self.let(result, f"{self.read(x, **{axis: 'j'})} * {weights}[{axis}, j]", "add", shape[at])
        self.let(result, f"tanh({self.read(total)} * {shape[at] ** -0.5})")

    def combine(self, x, shape):
        fitting = [y for y in self.pool if all(n in (1, m) for n, m in zip(y[1], shape, strict=True))]
        other, extents = self.c.pick(*fitting)
        spread = {axis: "0" for axis, extent in zip("abc", extents, strict=True) if extent == 1}
        self.let(shape, f"0.6 * {self.read(x)} + 0.4 * erf({self.read(other, **spread)})")

    def attend(self, x, shape):
        other = self.c.pick(*[name for name, extents in self.pool if extents == shape])
        scores = [shape[0], shape[1], shape[1]]
        raw = self.let(scores, f"{x}[a, b, j] * {other}[a, c, j]", "add", shape[2])
        squashed = self.let(scores, f"tanh({self.read(raw)} / {shape[2]}.0)")
        if self.c.chance(0.7):
            self.normalise(squashed, scores)
        mixed = self.let(shape, f"{self.pool[-1][0]}[a, b, j] * {other}[a, j, c]", "add", shape[1])
        self.let(shape, f"tanh({self.read(mixed)} * {shape[1] ** -0.5})")

    def move(self, x, shape):
        a, b, c = shape
        heads = self.c.pick(*[n for n in (2, 3, 4, 1) if c % n == 0])
        moves = [
            ([a, c, b], f"{x}[a, c, b]"),
            ([b, a, c], f"{x}[b, a, c]"),
            ([a, b, c], f"{x}[a, {b - 1} - b, c]"),
            ([a, b + 3, c], f"{x}[a, b - 2, c] ?? 0.25"),
            ([a, (b + 1) // 2, c], f"{x}[a, 2 * b, c]"),
            ([1, b, a * c], f"{x}[c / {c}, b, c % {c}]"),
            ([heads, b, c // heads], f"{x}[0, b, a * {c // heads} + c]"),
        ]
        self.let(*self.c.pick(*[move for move in moves if np.prod(move[0]) <= MOST_POINTS]))

    def filter(self, x, shape):
        taps = self.param([3, shape[2]], True)
        self.let(shape, f"({x}[a, b + j - 1, c] ?? 0.0) * {taps}[j, c] * 0.5", "add", 3)

    def add_to(self, graph):
        graph.params += self.params
        graph.feeds += self.feeds
        graph.lets += self.lets
        graph.output(*self.outputs)

    def expectations(self, referee):
        return [(wanted, 1e-4 * max(float(np.abs(wanted).max()), 0.1)) for wanted in referee()]
