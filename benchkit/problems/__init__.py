"""The pieces that the built-in plugins are made of, for any plugin to use. See docs/building-blocks.md."""

from benchkit import limits
from benchkit.errors import choose, located, missing_extra
from benchkit.files import read_text
from benchkit.problems.allocation import AllocationSolver
from benchkit.problems.causal_environment import CausalEnvironment
from benchkit.problems.causal_model import CausalModel
from benchkit.problems.characteristic import characteristic_time, lower_bound
from benchkit.problems.estimates import Estimates, GraphEstimate, GraphPolicy, argmax
from benchkit.problems.families import Family, FamilyName, divergence, family_of, glr, poisson_quantile
from benchkit.problems.graph_environment import GraphEnvironment, SettingName
from benchkit.problems.index import Exploration, IndexTree, RisingUcbTable, UcbTable, Unplayed, tabulated
from benchkit.problems.interventions import CausalProblem
from benchkit.problems.tally import Tally
from benchkit.problems.worst_case import optimal_share, rates
from benchkit.protocols import Floats, Ints

__all__ = [
    "AllocationSolver",
    "CausalEnvironment",
    "CausalModel",
    "CausalProblem",
    "Estimates",
    "Exploration",
    "Family",
    "FamilyName",
    "Floats",
    "GraphEnvironment",
    "GraphEstimate",
    "GraphPolicy",
    "IndexTree",
    "Ints",
    "RisingUcbTable",
    "SettingName",
    "Tally",
    "UcbTable",
    "Unplayed",
    "argmax",
    "characteristic_time",
    "choose",
    "divergence",
    "family_of",
    "glr",
    "limits",
    "located",
    "lower_bound",
    "missing_extra",
    "optimal_share",
    "poisson_quantile",
    "rates",
    "read_text",
    "tabulated",
]
