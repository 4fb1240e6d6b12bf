"""A causal order, and a posterior for each node's two mechanisms given the nodes before it."""

import math
from graphlib import TopologicalSorter

import numpy as np

from benchkit import compiled
from benchkit.problems import Floats, Ints, cholesky, solve_lower, solve_upper

_EVIDENT = 8.0  # the sum of a weight's two squared z-scores that shows an edge
_FAINT = 0.01  # the prior variance of any other weight, where that of an edge is 1
_ABSENT = 1e12  # the prior precision of a weight that a public graph lacks
_ORDER_RIDGE = 1e-3
_UNEQUAL = 4.0  # standard deviations of Bartlett's statistic that show unequal noise
_POOLED_ROUNDS = 2.0  # the weight of the average noise in a node's own


@compiled
class Posterior:
    """Nodes 0 to n - 1 are the variables, n is the reward, and n + 1 is always 1.

    `grams[i, 1]` adds up z z' over the rounds that intervened on i, where z has every node's value,
    and `grams[i, 0]` over the others. `draw` fills `weights[i, mode]`, by parent.
    """

    def __init__(
        self, n: int, scale: float, equal_noise: bool, bound: float, rng: np.random.Generator
    ) -> None:
        size = n + 2
        self.bound = float(bound)  # on a weight's size, and infinite if there is none
        self.edge_precision = 3.0 / bound**2 if bound < math.inf else 1.0  # a uniform weight's
        self.scale = float(scale)
        self.rng = rng
        self.grams = np.zeros((n + 1, 2, size, size))
        self.weights = np.zeros((n + 1, 2, size))
        self.order = np.arange(n + 1)
        self.equal_noise = equal_noise
        self.knows_graph = False
        self.noise = 1.0  # the average variance
        self.noises = np.ones(n + 1)
        self.freedom = 0.0  # the degrees of freedom of the last residual variance
        self.precisions = np.ones((n + 1, size))  # of each weight's prior

        self.inputs = np.roll(np.arange(size), 1)  # the constant, and then the nodes in order
        self.factor = np.zeros((size, size))
        self.vector = np.zeros(size)
        self.column = np.zeros(size)

    def add(self, arm: int, gram: Floats) -> None:
        """Takes in the lower triangle of z z' over some rounds of one arm."""
        for node in range(len(self.order)):
            own = self.grams[node, (arm >> node) & 1]
            for row in range(len(gram)):
                for column in range(row + 1):
                    own[row, column] += gram[row, column]
                    own[column, row] = own[row, column]

    def least_tried(self, arm: int) -> float:
        """The rounds of whichever of the arm's mechanisms has had the fewest."""
        constant = len(self.order)
        least = math.inf
        for node in range(constant):
            least = min(least, self.grams[node, (arm >> node) & 1, constant, constant])
        return least

    def take_graph(self, families: list[list[int]]) -> None:
        """Fixes the order and the edges, given each node's parents. Not for compiled code."""
        self.knows_graph = True
        variables = TopologicalSorter(dict(enumerate(families[:-1]))).static_order()
        self._adopt(np.array([*variables, len(families) - 1]))
        self.precisions[:, :-1] = _ABSENT
        for node, parents in enumerate(families):
            self.precisions[node, parents] = 1.0

    def restructure(self) -> None:
        """Finds the order, the noises and the edges."""
        if self.knows_graph:
            self._find_noises()
            return

        former = self.order.copy()
        self._order_by_variance()
        self.noises[:] = self.noise
        if not self.equal_noise and self._is_unequal():
            by_variance = self.order.copy()
            misfit = self._misfit()
            self._adopt(former)
            if misfit < self._misfit():
                self._adopt(by_variance)
            self._climb()
            self._find_noises()

        for place in range(len(self.order)):
            self._find_edges(self.order[place], place + 1)

    def _find_noises(self) -> None:
        for place in range(len(self.order)):
            variance = self._residual_variance(self.order[place], place + 1)
            own = self.freedom / (self.freedom + _POOLED_ROUNDS)
            self.noises[self.order[place]] = own * variance + (1.0 - own) * self.noise
        if self.knows_graph:
            self.noise = max(self.noises.mean(), 1e-12)

    def _adopt(self, order: Ints) -> None:
        self.order[:] = order
        self.inputs[1:] = order

    def _is_unequal(self) -> bool:
        """Bartlett's test of the residual variances."""
        freedom = squares = logs = 0.0
        for place in range(len(self.order)):
            variance = max(self._residual_variance(self.order[place], place + 1), 1e-300)
            freedom += self.freedom
            squares += self.freedom * variance
            logs += self.freedom * math.log(variance)
        n = len(self.order) - 1
        pooled = freedom * math.log(squares / freedom) if freedom > 0.0 else 0.0
        return pooled - logs > n + _UNEQUAL * math.sqrt(2.0 * n)

    def _misfit(self) -> float:
        """Up to a factor and a constant, minus the log likelihood of the order.

        An intervention on i changes no other node's regression on its true predecessors. In a
        wrong order it changes some, which then fit worse.
        """
        total = 0.0
        for place in range(len(self.order)):
            total += self._log_variance(place)
        return total

    def _log_variance(self, place: int) -> float:
        return math.log(max(self._residual_variance(self.order[place], place + 1), 1e-300))

    def _climb(self) -> None:
        """Moves each variable in turn to the place where the misfit is least."""
        order = self.order
        last = len(order) - 1
        for variable in range(last):
            place = 0
            while order[place] != variable:
                place += 1
            for earlier in range(place - 1, -1, -1):
                self._swap(earlier)

            best = 0
            misfit = least = 0.0
            own = self._log_variance(0)
            for place in range(last - 1):
                misfit -= own + self._log_variance(place + 1)
                self._swap(place)
                own = self._log_variance(place + 1)
                misfit += own + self._log_variance(place)
                if misfit < least:
                    best = place + 1
                    least = misfit
            for earlier in range(last - 2, best - 1, -1):
                self._swap(earlier)

    def _swap(self, place: int) -> None:
        order = self.order
        order[place], order[place + 1] = order[place + 1], order[place]
        self.inputs[place + 1] = order[place]
        self.inputs[place + 2] = order[place + 1]

    def _order_by_variance(self) -> None:
        """The order if all the noises are equal.

        A node whose parents are all placed then has the least residual variance given the placed
        nodes (Chen, Drton and Wang 2019).
        """
        order = self.order
        last = len(order) - 1
        total = 0.0
        for place in range(last + 1):
            best = place
            least = math.inf
            for other in range(place, max(last, place + 1)):
                variance = self._residual_variance(order[other], place + 1)
                if variance < least:
                    best = other
                    least = variance
            order[place], order[best] = order[best], order[place]
            self.inputs[place + 1] = order[place]
            total += least

        self.noise = max(total / (last + 1), 1e-12)

    def _factorise(self, node: int, mode: int, size: int, ridge: float, by_prior: bool) -> None:
        """Leaves L in `factor`, where L L' = X'X + the penalty, and L^-1 X'y in `vector`."""
        gram = self.grams[node, mode]
        for row in range(size):
            source = self.inputs[row]
            for column in range(row + 1):
                self.factor[row, column] = gram[source, self.inputs[column]]
            precision = self.precisions[node, source] * (self.edge_precision if row else 1.0)
            self.factor[row, row] += ridge * (precision if by_prior else 1.0)
            self.vector[row] = gram[source, node]
        cholesky(self.factor, size)
        solve_lower(self.factor, self.vector, size)

    def _residual_variance(self, node: int, size: int) -> float:
        constant = len(self.order)
        squares = 0.0
        freedom = 0.0
        for mode in range(2):
            gram = self.grams[node, mode]
            if gram[constant, constant] > size:
                self._factorise(node, mode, size, _ORDER_RIDGE, False)
                squares += gram[node, node]
                freedom += gram[constant, constant] - size
                for row in range(size):
                    squares -= self.vector[row] * self.vector[row]
        self.freedom = freedom
        return max(squares, 0.0) / freedom if freedom > 0.0 else self.noise

    def _find_edges(self, node: int, size: int) -> None:
        precisions = self.precisions[node]
        precisions[:] = 0.0  # for now, the squared z-scores
        for mode in range(2):
            self._factorise(node, mode, size, self.noises[node], False)
            solve_upper(self.factor, self.vector, size)
            for place in range(1, size):
                self.column[:] = 0.0
                self.column[place] = 1.0
                solve_lower(self.factor, self.column, size)
                variance = 0.0
                for row in range(place, size):
                    variance += self.noises[node] * self.column[row] * self.column[row]
                precisions[self.inputs[place]] += self.vector[place] ** 2 / variance

        for source in range(len(precisions) - 1):
            precisions[source] = 1.0 if precisions[source] > _EVIDENT else 1.0 / _FAINT
        precisions[len(precisions) - 1] = 1.0

    def edges(self) -> Ints:
        """[i, j] is 1 if the data showed that i is a parent of j."""
        nodes = len(self.order)
        graph = np.zeros((nodes, nodes), np.int64)
        for place in range(nodes):
            for earlier in range(place):
                parent, node = self.order[earlier], self.order[place]
                graph[parent, node] = 1 if self.precisions[node, parent] == 1.0 else 0
        return graph

    def draw(self) -> None:
        """Draws every mechanism."""
        self.weights[:] = 0.0
        for place in range(len(self.order)):
            node = self.order[place]
            spread = self.scale * math.sqrt(self.noises[node])
            for mode in range(2):
                self._factorise(node, mode, place + 1, self.noises[node], True)
                for row in range(place + 1):
                    self.vector[row] += spread * self.rng.standard_normal()
                solve_upper(self.factor, self.vector, place + 1)
                self.weights[node, mode, self.inputs[0]] = self.vector[0]  # the intercept
                for row in range(1, place + 1):
                    weight = max(-self.bound, min(self.vector[row], self.bound))
                    self.weights[node, mode, self.inputs[row]] = weight
