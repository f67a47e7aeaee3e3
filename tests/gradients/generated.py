"""Random programs: each statement reads earlier arrays through random indices."""

import random

from differences import NATIVE, agrees

UNARY = ["-{}", "abs({})", "tanh({})", "sin({})", "cos({})", "erf({})", "exp(tanh({}))", "max({}, 0.1)"]
UNARY += ["sqrt(2 + sin({}))", "log(2 + cos({}))", "1 / (1 + exp({}))", "clamp({}, -0.3, 0.4)"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} / (2 + sin({}))", "min({}, {})", "maximum({}, {})"]
BINARY += ["pow(2 + sin({}), tanh({}))"]


class Writer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.arrays = {name: self.shape() for name in ("x", "w")}

    def shape(self, most=3):
        return [self.randint(1, 6) for _ in range(self.randint(1, most))]

    def index(self, axes, extent):
        a, b = self.choice(axes), self.choice(axes)
        sloped = f"{self.randint(-3, 3)} * {a} + {self.randint(-2, 3)} * {b} + {self.randint(-2, 3)}"
        forms = [a, a, a, f"{a} + {b} - 1", f"2 * {a} + {b}", sloped, f"({sloped}) / {self.randint(2, 4)}"]
        forms += [f"({sloped}) % {extent}", f"{a} / 2", f"clamp({a} - 1, 0, {extent - 1})", f"keys[{a}]", "0"]
        return self.choice(forms)

    def value(self, axes, depth=2):
        if not depth or self.random() < 0.2:
            name = self.choice([*self.arrays, list(self.arrays)[-1]])
            indices = ", ".join(self.index(axes, extent) for extent in self.arrays[name])
            return f"({name}[{indices}] ?? {self.choice(['0', '0.7', 'spare'])})"
        a, b = self.value(axes, depth - 1), self.value(axes, depth - 1)
        forms = [self.choice(UNARY).format(a), *2 * [self.choice(BINARY).format(a, b)]]
        forms += [f"if {self.choice(axes)} > 1 then {a} else {b}"]
        inner = f"n{depth}"
        forms += [f"reduce(; {inner} < 3) with add {{ {self.value([*axes, inner], depth - 1)} }}"]
        return f"({self.choice(forms)})"

    def statement(self, name):
        shape, along = self.shape(), self.shape(2)
        axes, folded = [f"i{d}" for d in range(len(shape))], [f"j{d}" for d in range(len(along))]
        outer, inner = (
            ", ".join(f"{axis} < {n}" for axis, n in zip(*space, strict=True))
            for space in ((axes, shape), (folded, along))
        )
        term, fold = self.value(axes + folded), self.choice(["add", "add", "min", "max"])
        scanned = self.value([*axes, "j"])
        text, self.arrays[name] = self.choice(
            [
                (f"map({outer}) {{ {self.value(axes)} }}", shape),
                *2 * [(f"reduce({outer}; {inner}) with {fold} {{ {term} }}", shape)],
                (f"scan({outer}; j < 4) with add {{ {scanned} }}", [*shape, 4]),
                (f"hist({outer}; {inner}) into [3] with add {{ [keys[j0]] => {term} }}", [*shape, 3]),
            ]
        )
        return f"  let {name} = {text};\n"

    def program(self):
        heading = ", ".join(f"{name}: f64{shape}" for name, shape in self.arrays.items())
        body = "".join(self.statement(name) for name in "abc")
        return f"fn f({heading}, spare: f64, keys: i32[6]) -> (b, c) {{\n{body}}}\n"


def test_generated_programs():
    for seed in range(6):
        agrees(Writer(seed).program(), *NATIVE, seed=seed)


def slow_test_more_generated_programs():
    for seed in range(6, 100):
        agrees(
            Writer(seed).program(), *(("--target", "generic-gpu") if seed % 20 == 0 else NATIVE), seed=seed
        )
