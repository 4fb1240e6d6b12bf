"""A causal bandit as a policy sees it: its public facts, and its arms as interventions."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from benchkit import limits
from benchkit.errors import Incompatible, InputError, choose
from benchkit.problems.causal.diagram import Diagram, NodeSet, members, node_set
from benchkit.problems.causal.intervention_sets import (
    INTERVENTION_SETS,
    at_most,
    minimal_sets,
    possibly_optimal_sets,
)
from benchkit.problems.causal.numbering import choices_of, numbering, unrank
from benchkit.problems.index import tabulated
from benchkit.protocols import Ints, Problem, compiled

Interventions = Literal["exact", "up-to"]
ArmSetName = Literal["pomis", "mis", "all-at-once"]


class ArmSet(NamedTuple):
    """Some `arms` in increasing order, with a `caveat` if m was too small for those asked for."""

    arms: Ints
    caveat: str | None = None


@compiled
class CausalProblem(Problem):
    """A causal bandit's public facts, and the numbering of its interventions.

    An intervention is an array with each variable's value, or -1 where it is left alone. Those of
    size m come first, by variable set in lexicographic order and then by values likewise. Smaller
    ones follow by decreasing size, up to `n_interventions`. The arms are those of size m, or with
    `up_to` all of them. Numbers are converted by ranking, so there may be very many.

    `allowed[v, value]` says whether v can be set to that value. If `restricted`, some variable can
    be set to only some of its values.
    """

    n: int
    m: int
    levels: Ints
    settable: Ints
    allowed: NDArray[np.bool_]
    restricted: bool
    n_interventions: int
    family: str

    def __init__(
        self,
        levels: Sequence[int],
        m: int,
        frozen: Sequence[int] = (),
        *,
        up_to: bool = False,
        allowed: Sequence[Sequence[int]] | None = None,
        **facts: Any,
    ) -> None:
        values = (
            [tuple(range(level)) for level in levels]
            if allowed is None
            else list(map(tuple, allowed))
        )
        for variable in frozen:
            values[variable] = ()
        numbers = numbering(tuple(map(len, values)), m)
        choices = choices_of(tuple(map(int, levels)), tuple(values))

        super().__init__(
            n_arms=numbers.n_interventions if up_to else numbers.n_exact,
            n_interventions=numbers.n_interventions,
            n=len(levels),
            m=m,
            levels=choices.levels,
            allowed=choices.allowed,
            restricted=choices.restricted,
            _value_of=choices.value_of,
            _digit_of=choices.digit_of,
            settable=numbers.settable,
            _choices=numbers.choices,
            _counts=numbers.counts,
            _listed=numbers.rows,
            _columns=numbers.columns,
            **facts,
        )

    def intervention(self, arm: int) -> Ints:
        """Each variable's value under this arm, or -1 where it is left alone."""
        settings = np.empty(self.n, np.int64)
        self.write_intervention(arm, settings)
        return settings

    def write_intervention(self, arm: int, settings: Ints) -> None:
        """`intervention`, into an array of n integers."""
        if not 0 <= arm < self.n_interventions:
            raise IndexError("there is no such intervention")
        if len(self._listed):
            for variable in range(self.n):
                settings[variable] = self._listed[arm, variable]
        else:
            self._unrank(arm, settings)
        if self.restricted:
            for variable in range(self.n):
                if settings[variable] >= 0:
                    settings[variable] = self._value_of[variable, settings[variable]]

    def _unrank(self, arm: int, settings: Ints) -> None:
        counts = self._counts
        choices = self._choices
        rank = arm
        left = self.m
        while rank >= counts[0, left]:
            rank -= counts[0, left]
            left -= 1

        # `block` counts the interventions that take this variable, given those taken so far.
        width = 1
        for variable in range(self.n):
            block = width * choices[variable] * counts[variable + 1, left - 1] if left > 0 else 0
            take = rank < block
            settings[variable] = 0 if take else -1
            width *= choices[variable] if take else 1
            left -= 1 if take else 0
            rank -= 0 if take else block

        # What is left of the rank has their values as its digits.
        for variable in range(self.n - 1, -1, -1):
            if settings[variable] == 0:
                settings[variable] = rank % choices[variable]
                rank //= choices[variable]

    def arm(self, settings: Ints) -> int:
        """The number of an intervention."""
        counts = self._counts
        choices = self._choices
        left = self._size(settings)

        rank = 0
        for size in range(left + 1, self.m + 1):
            rank += counts[0, size]

        values = 0
        width = 1
        for variable in range(self.n):
            if settings[variable] >= 0:
                values = values * choices[variable] + self._digit_of[variable, settings[variable]]
                width *= choices[variable]
                left -= 1
            elif left > 0:
                rank += width * choices[variable] * counts[variable + 1, left - 1]
        return int(rank + values)

    def nearest_arm(self, settings: Ints) -> int:
        """`arm`, after mending in place each setting that isn't allowed.

        Its variable is left alone, or where that is no arm, is set to its first allowed value.
        """
        for variable in range(self.n if self.restricted else 0):
            if settings[variable] >= 0 and not self.allowed[variable, settings[variable]]:
                up_to = self.n_arms == self.n_interventions
                settings[variable] = -1 if up_to else self._value_of[variable, 0]
        return self.arm(settings)

    def _size(self, settings: Ints) -> int:
        """The number of variables that an intervention sets, after checking it."""
        if len(settings) != self.n:
            raise ValueError(
                "an intervention needs an entry for each variable, with -1 for those left alone"
            )

        size = 0
        for variable in range(self.n):
            value = settings[variable]
            if value != -1 and not (
                0 <= value < self.levels[variable] and self.allowed[variable, value]
            ):
                raise ValueError(
                    "an intervention sets a frozen variable, or a value that doesn't exist or "
                    "isn't allowed"
                )
            size += 1 if settings[variable] >= 0 else 0
        if size > self.m:
            raise ValueError("an intervention sets more than m variables")
        return size

    def interventions(
        self, arms: Ints, variables: Sequence[int] | None = None
    ) -> NDArray[np.int16]:
        """A row for each arm, with a column for each of `variables`. Not for compiled code."""
        wanted = list(range(self.n) if variables is None else variables)
        if len(self._listed):
            digits = np.asarray(self._columns[wanted].take(arms, axis=1).T)
        else:
            distinct, position = np.unique(np.asarray(arms, np.int64), return_inverse=True)
            digits = unrank(self._choices, self._counts, distinct, wanted).take(position, axis=1).T
        if not self.restricted:
            return digits
        return np.where(digits < 0, digits, self._value_of[wanted, digits]).astype(np.int16)

    def arm_set(self, kind: ArmSetName) -> ArmSet:
        """The arms on the POMIS, on the MIS, or on exactly m variables. Not for compiled code.

        The first two need the diagram among the facts, and are found on its projection that hides
        the frozen variables. If a POMIS has more than m variables, "pomis" gives the same as "mis".
        Raises Incompatible if the diagram is unknown or one of the arms is not on offer.
        """
        name = choose(kind, get_args(ArmSetName), "set of arms")
        if name == "all-at-once":
            arms = np.arange(tabulated(int(self._counts[0, self.m])))
            caveat = "m is too small to set all variables, so all arms of size m are used"
            return ArmSet(arms, caveat if self.m < len(self.settable) else None)

        diagram = self._settable_diagram(name)
        try:
            if name == "mis":
                return ArmSet(self._arms_on(self._minimal_sets(diagram), name))
            if not self.restricted and (sets := self._possibly_optimal_sets(diagram)):
                return ArmSet(self._arms_on(sets, name))
            cause = "a possibly optimal set (POMIS) has more variables than an arm may set"
            if self.restricted:
                cause = "only some values can be set"
            caveat = f"{cause}, so every minimal intervention set (MIS) that fits an arm is used"
            return ArmSet(self._arms_on(self._minimal_sets(diagram), name), caveat)
        except InputError as error:
            raise Incompatible(str(error)) from None

    def _settable_diagram(self, name: str) -> Diagram:
        if not {"causal_graph", "parents", "confounded"} <= vars(self).keys():
            raise Incompatible(
                f'the "{name}" arms need the diagram. Give the environment knowledge="graph".'
            )
        return self.diagram().projection(self.settable.tolist())

    def diagram(self) -> Diagram:
        """The facts `causal_graph`, `parents` and `confounded` as one. Not for compiled code."""
        families = [*map(np.flatnonzero, self.causal_graph.T), self.parents]
        partners = [node_set(np.flatnonzero(row)) for row in self.confounded]
        return Diagram([node_set(family) for family in families], partners)

    def _minimal_sets(self, diagram: Diagram) -> list[NodeSet]:
        return at_most(minimal_sets(diagram, self.m), INTERVENTION_SETS, "intervention sets")

    def _possibly_optimal_sets(self, diagram: Diagram) -> list[NodeSet]:
        """The POMIS, or nothing as soon as one is larger than m."""
        sets = []
        for chosen in possibly_optimal_sets(diagram):
            if chosen.bit_count() > self.m:
                return []
            sets.append(chosen)
            limits.require(len(sets), INTERVENTION_SETS, "intervention sets")
        return sets

    def _arms_on(self, sets: list[NodeSet], name: str) -> Ints:
        """All assignments of these sets of settable variables. Those of one set are consecutive."""
        blocks = []
        for chosen in sets:
            variables = self.settable[list(members(chosen))]
            settings = np.full(self.n, -1)
            settings[variables] = self._value_of[variables, 0]
            first = self.arm(settings)
            blocks.append(range(first, first + math.prod(self._choices[variables].tolist())))

        if any(block.stop > self.n_arms for block in blocks):
            raise Incompatible(
                f'some of the "{name}" arms set fewer than m variables. '
                'Give the environment interventions="up-to".'
            )
        tabulated(sum(map(len, blocks)))
        return np.sort(np.concatenate([np.arange(block.start, block.stop) for block in blocks]))
