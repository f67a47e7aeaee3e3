"""The choices that a generator makes. A case is a list of them, and shrinks as that list does."""

import random


class Choices:
    """Draws from `seed`, or repeats `recorded`. The least answer is the simplest, and follows its end."""

    def __init__(self, seed, recorded=None):
        self.seed, self.recorded = seed, recorded
        self.random = random.Random(seed)
        self.made = []

    def take(self, count, drawn):
        if self.recorded is not None:
            at = len(self.made)
            drawn = min(self.recorded[at], count - 1) if at < len(self.recorded) else 0
        self.made.append(drawn)
        return drawn

    def between(self, least, most):
        return least + self.take(most - least + 1, self.random.randint(0, most - least))

    def pick(self, *items):
        return items[self.between(0, len(items) - 1)]

    def chance(self, share):
        return bool(self.take(2, int(self.random.random() < share)))

    def shuffled(self, items):
        left = list(items)
        return [left.pop(self.between(0, len(left) - 1)) for _ in range(len(left))]


def simpler_lists(made):
    """Shorter lists first, then lists with smaller numbers."""
    width = len(made) // 2
    while width:
        for at in reversed(range(0, len(made), width)):
            yield made[:at] + made[at + width :]
            yield made[:at] + [0] * len(made[at : at + width]) + made[at + width :]
        width //= 2
    for at, number in enumerate(made):
        yield made[:at] + [number // 2] + made[at + 1 :]


def shrink(made, still_fails, tries):
    """`still_fails` takes a list, and returns the choices that were really made from it if they fail."""
    tried = set()
    improved = True
    while improved:
        improved = False
        for candidate in simpler_lists(made):
            if candidate == made or tuple(candidate) in tried or len(tried) >= tries:
                continue
            tried.add(tuple(candidate))
            found = still_fails(candidate)
            if found is not None and (len(found), found) < (len(made), made):
                made, improved = found, True
                break
    return made
