"""Follow a planet round its sun for a thousand years, and say how long that took."""

import time
from dataclasses import dataclass
from math import pi, sqrt

STEPS_PER_YEAR = 5000
SUN = 4 * pi * pi


@dataclass
class Planet:
    x: float
    y: float
    vx: float
    vy: float

    def distance(self) -> float:
        return sqrt(self.x * self.x + self.y * self.y)

    def advance(self, years: float) -> None:
        distance = self.distance()
        pull = SUN / (distance * distance * distance) * years
        self.vx -= self.x * pull
        self.vy -= self.y * pull
        self.x += self.vx * years
        self.y += self.vy * years


def main() -> None:
    earth = Planet(x=1.0, y=0.0, vx=0.0, vy=2 * pi)
    start = time.perf_counter()
    for _ in range(1000 * STEPS_PER_YEAR):
        earth.advance(1 / STEPS_PER_YEAR)
    print(f"{earth.distance():.3f} AU from the sun, after {time.perf_counter() - start:.2f} s")


main()
