"""Generates functions from a seed, runs each until it is hot with changing arguments, and prints a checksum of all that
it did: results, exceptions, the order of finalisers, and what a callee saw in its frame."""

import sys

FUNCTIONS = int(sys.argv[1]) if sys.argv[1:] else 120
FIRST_SEED = int(sys.argv[2]) if sys.argv[2:] else 0
NUMBERS = ["a", "b", "c", "d"]
OBJECTS = ["p", "q"]
PRELUDE = """
class Point:
    scale = 2
    def __init__(self, x, y=1.5):
        self.x = x
        self.y = y
    def norm(self):
        return self.x * self.scale + self.y
    def move(self, by):
        self.x += by
        return self
    @property
    def total(self):
        return self.x - self.y
    def __getitem__(self, index):
        return self.x if index else self.y
class Shifted(Point):
    def __init__(self, x, y=2):
        super().__init__(y, x)
    def norm(self):
        return super().norm() + 1
class Packed:
    __slots__ = ("x", "y", "total")
    def __init__(self, x, y=0):
        self.x = self.total = x
        self.y = y
    def norm(self):
        return -self.x
    def move(self, by):
        return Packed(by, self.x)
    def __getitem__(self, index):
        return index
class Noisy(Point):
    def __del__(self):
        log.append("del")
def pick(first, second=3):
    if first > second:
        return first
    return second
def peek():
    log.append(sorted((name, value) for name, value in sys._getframe(1).f_locals.items() if name in "abcd"))
    return 1
def indirectly(a):
    return peek() + a
def count_up(start, count):
    for step in range(count):
        start = start + step
        yield start
counter = 0
"""


class Generator:
    def __init__(self, seed):
        self.state = seed * 7919 + 1

    def below(self, limit):
        self.state = (self.state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self.state >> 33) % limit

    def choose(self, *options):
        return options[self.below(len(options))]

    def fill(self, template, depth):
        makers = {
            "N": lambda: self.number(depth - 1),
            "C": lambda: self.condition(depth - 1),
            "V": lambda: self.choose(*NUMBERS),
            "O": lambda: self.choose(*OBJECTS),
            "K": lambda: self.choose("Point", "Point", "Point", "Shifted", "Packed", "Noisy"),
        }
        first, *others = template.split("$")
        return first + "".join(makers[part[0]]() + part[1:] for part in others)

    def number(self, depth):
        if depth <= 0:
            return self.fill(self.choose("$V", "$V", "$V", "1", "3", "-7", "300", "0.5", "$O.x", "$O.y", "counter"), 0)
        forms = """($N + $N); ($N - $N); ($N * $N % 1000003); ($N // 3); ($N % 8); ($N / 4); (-$N); $V; $V; $O.norm();
            $O.total; $O[$V > 1]; pick($N); pick(second=$N, first=$V); items[int($N) % 4]; items[-1]; len(items); abs($N);
            ($N if $C else $N); (int($N) << 20); (int($N) >> 2 ^ 5); (int($V) // (int($N) | 1)); float($V); ($V or $N);
            $K($N).x; sum(count_up($V, 3)); sum([$V + i for i in range(2)]); (int($V) * 2**31); table.get($V, 2)"""
        return self.fill(self.choose(*forms.split(";")).strip(), depth)

    def condition(self, depth):
        forms = """$N < $N; $N >= $N; $V == $N; $V != 3; $V; not $V; $O is $O; isinstance($O, Shifted); text;
            $V in table; text == "xx"; $V < $N < 50; ($V > 0 and $V < 9); type($O) is Point; items"""
        return self.fill(self.choose(*forms.split(";")).strip(), depth + 1)

    def block(self, depth):
        return [line for _ in range(1 + self.below(4)) for line in self.statement(depth)]

    def nested(self, header, depth):
        return [self.fill(header, 2)] + ["    " + line for line in self.block(depth - 1)]

    def statement(self, depth):
        kind = self.below(10) if depth > 0 else 9
        if kind == 0:
            return self.nested("if $C:", depth) + self.nested("else:", depth)
        if kind == 1:
            return self.nested("if $C:", depth)
        if kind in (2, 3):
            source = self.choose("range(4)", "range(5, 0, -2)", "items[:3]", "(1, 2.5, 3)", "count_up($V, 3)")
            ending = self.fill(self.choose("    pass", "    if $C: break", "    if $C: continue\n    a += 1"), 1)
            return self.nested(f"for $V in {source}:", depth) + ending.split("\n")
        if kind == 4:
            failing = self.fill("    $V = 10 // int($N % 3)", 2)
            return [*self.nested("try:", depth), failing, *self.nested("except ZeroDivisionError:", depth)]
        forms = """$V = $N; $V = $N; $V = $N; $V += $N; $V -= 1; $V = $V; $V, $V = $N, $V; $V = $V = $N; $O = $K($N);
            $O = $O; p, q = q, p; $O.x = $N; $O.y += 0.25; $O = $O.move($V); items[int($V) % 4] = $N; items[0] += 0.5;
            a, b, c, d = items; log.append($N); text += "x"; text = text[:2]; table[int($N) % 5] = $V; log.append($C);
            counter = (counter + 1) % 5; $V = $N; $V = int($V) % 1000; log.append([$V, $N]); $K($V);
            if n % 16 == 15: indirectly($V); if n % 32 == 20: peek(); if n == 30: Point.scale += 1"""
        return [self.fill(self.choose(*forms.split(";")).strip(), 2)]

    def function(self):
        start = ["global counter", "c, d, text, table = 2, 0.5, '', {}", "items = [a, b, 3, 4]", "q = Point(b)"]
        body = [*start, *self.block(3), *self.block(2), "return a, b, c, d, p.x, q.y, items, text, table"]
        return "def run(n, a, b, p):\n" + "".join(f"    {line}\n" for line in body)


def checksum(source):
    log = []
    names = {"log": log, "sys": sys}
    exec(PRELUDE + source, names)
    total = 0
    for n in range(48):
        a = n if n < 24 else [n / 2, 2**62 - n, -n, True][n % 4]
        try:
            result = names["run"](n, a, n % 5, names["Point" if n < 40 else "Shifted"](n))
        except ArithmeticError as error:
            result = type(error), error.__traceback__.tb_next.tb_lineno
        except ValueError:
            result = "not a number"
        total = (total * 31 + int.from_bytes(repr((result, log)).encode())) % (2**61 - 1)
        log.clear()
    return total


for seed in range(FIRST_SEED, FIRST_SEED + FUNCTIONS):
    print(seed, checksum(Generator(seed).function()))
