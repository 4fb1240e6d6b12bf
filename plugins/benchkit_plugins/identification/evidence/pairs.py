"""The minimum over x of ln E_a(x, +) E_u(x + epsilon, -), certified from below.

The function is convex in the point, which is x, or -1 / x for exponential rewards. So it lies above
its tangents, and its minimum is at least the height at which a falling and a rising tangent cross.
"""

import math

from benchkit import compiled
from benchkit.problems import Estimates, Family, meeting_point, variance
from benchkit_plugins.identification.evidence.mixture import Mixture, nearest_step

# After evidence falls short, it is next tested when its GLR statistic has made up this share of the
# shortfall, or when the rounds have grown by this factor. Testing less often only delays the stop.
MADE_UP = 0.9
PATIENCE = 1.25

_EVALUATIONS = 80
_TOLERANCE = 1e-9


@compiled
class Tangent:
    """The tangent nearest to the minimum on one side. Until it is `known`, `point` is the edge."""

    def __init__(self, edge: float) -> None:
        self.edge = edge
        self.known = False
        self.point = edge
        self.height = 0.0
        self.slope = 0.0

    def clear(self) -> None:
        """Forgets the tangent."""
        self.known = False
        self.point = self.edge

    def touch(self, point: float, height: float, slope: float) -> None:
        """Moves the tangent."""
        self.known = True
        self.point = point
        self.height = height
        self.slope = slope

    def at(self, point: float) -> float:
        """Its height at another point."""
        return self.height + self.slope * (point - self.point) if self.slope else self.height


@compiled
class PairEvidence:
    """Call `minimum`. Afterwards, `least_found` bounds the same minimum from above."""

    def __init__(self, family: int, sigma: float, epsilon: float) -> None:
        self.family = family
        self.epsilon = float(epsilon)
        self.up = Mixture(family, sigma, 1)
        self.down = Mixture(family, sigma, -1)
        self.least_found = math.inf

        # The points at which both x and x + epsilon are means of the family.
        lowest, highest = {
            Family.GAUSSIAN: (-math.inf, math.inf),
            Family.BERNOULLI: (0.0, 1.0 - self.epsilon),
            Family.POISSON: (0.0, math.inf),
            Family.EXPONENTIAL: (-math.inf, 0.0),
        }[family]
        self.falling = Tangent(lowest)
        self.rising = Tangent(highest)

    def minimum(self, estimates: Estimates, a: int, u: int, target: float) -> float:
        """A lower bound on the minimum, refined until it is clear which side of `target` that is.

        With a target of NaN, it is refined to within 1e-9.
        """
        falling = self.falling
        rising = self.rising
        falling.clear()
        rising.clear()
        self.least_found = math.inf
        if falling.edge >= rising.edge:  # no mean can be more than epsilon above another
            return math.inf

        point, reach = self._start(estimates, a, u)
        floor = -math.inf
        for _ in range(_EVALUATIONS):
            point = min(max(point, falling.point), rising.point)
            height, slope = self._evaluate(estimates, a, u, point)
            self.least_found = min(self.least_found, height)
            tangent = falling if slope < 0.0 else rising
            tangent.touch(point, height, slope)

            if falling.known and rising.known:
                point = self._crossing()
                floor = min(falling.at(point), rising.at(point))
            else:  # step downhill, further each time, to get past the minimum
                floor = tangent.at(rising.edge if falling.known else falling.edge)
                point -= reach * slope
                reach *= 3.0

            settled = self.least_found < target or floor >= target
            if settled or self.least_found - floor < _TOLERANCE:
                break
        return floor

    def quick_floor(self, pulls: float, wins: float, count: float, total: float) -> float:
        """A rough lower bound on the minimum, from one Bernoulli bet on each side.

        The leader has `wins` in its `pulls`, and the other has `total` in its `count`. Each wealth
        is at least any one of its terms, and the product of two terms has its minimum at a known x.
        """
        mean = (wins + 0.5) / (pulls + 1.0)
        other = (total + 0.5) / (count + 1.0)
        x = (pulls * mean + count * (other - self.epsilon)) / (pulls + count)
        if self.family != Family.BERNOULLI or not (0.0 < x < mean and other < x + self.epsilon < 1):
            return -math.inf

        y = x + self.epsilon
        i = nearest_step(math.log(mean * (1.0 - x) / (x * (1.0 - mean))) / 2.0)
        j = nearest_step(math.log(y * (1.0 - other) / (other * (1.0 - y))) / 2.0)
        up, down = self.up.costs[i], self.down.costs[j]
        x = -(pulls * up * (1.0 + down * self.epsilon) + count * down) / (
            up * down * (pulls + count)
        )
        x = min(max(x, 0.0), 1.0 - self.epsilon)
        floor = self.up.log_weights[i] + self.up.bets[i] * wins - pulls * math.log1p(x * up)
        floor += self.down.log_weights[j] + self.down.bets[j] * total
        return float(floor - count * math.log1p((x + self.epsilon) * down))

    def _crossing(self) -> float:
        falling = self.falling
        rising = self.rising
        gap = falling.height - rising.at(falling.point)
        return falling.point + gap / (rising.slope - falling.slope)

    def _start(self, estimates: Estimates, a: int, u: int) -> tuple[float, float]:
        """The point that minimises the GLR statistic, and twice Newton's step for a unit slope."""
        of_a = estimates.weight(a)
        of_u = estimates.weight(u)
        means = estimates.means
        x = meeting_point(self.family, of_a, means[a], of_u, means[u], self.epsilon)
        count = of_a + of_u
        if self.family == Family.EXPONENTIAL:
            return -1.0 / x, 2.0 / (count * x * x)

        spread = variance(self.family, x, estimates.sigma)
        if self.family != Family.GAUSSIAN:
            spread += 1.0 / count  # the variance is 0 at an edge
        return x, 2.0 * spread / count

    def _evaluate(self, estimates: Estimates, a: int, u: int, point: float) -> tuple[float, float]:
        """The function and its slope."""
        if self.family == Family.EXPONENTIAL:
            shrink = 1.0 / (1.0 - self.epsilon * point)
            shifted = point * shrink
            stretch = shrink * shrink
        else:
            shifted = point + self.epsilon
            stretch = 1.0

        up, up_slope = self.up.of_arm(estimates, a, point)
        down, down_slope = self.down.of_arm(estimates, u, shifted)
        return up + down, up_slope + stretch * down_slope
