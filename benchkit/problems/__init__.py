"""The pieces that the built-in plugins are made of, for any plugin to use.

docs/building-blocks.md says where each is described.
"""

from benchkit import limits
from benchkit.contract import OUR_PAPER
from benchkit.errors import choose, located, missing_extra
from benchkit.files import read_bytes, read_text
from benchkit.problems.arm_choice import ArmChoice, RestrictedPolicy
from benchkit.problems.causal.diagram import Diagram, members, reach
from benchkit.problems.causal.distributions import ParentDistributions
from benchkit.problems.causal.environment import CausalEnvironment
from benchkit.problems.causal.facts import Knowledge
from benchkit.problems.causal.intervention_sets import mis, pomis
from benchkit.problems.causal.interventions import CausalProblem, Interventions
from benchkit.problems.causal.means import Best
from benchkit.problems.causal.model import CausalModel
from benchkit.problems.causal.rarity import rare_count
from benchkit.problems.causal.worst_case import optimal_share, rates
from benchkit.problems.costs import Cost, budget_of, checked_costs
from benchkit.problems.families import (
    Family,
    FamilyName,
    divergence,
    family_of,
    glr,
    poisson_quantile,
    pooled_mean,
    tangent,
    variance,
)
from benchkit.problems.fixed_budget import Elimination, affordable_arms, pulls_by_phase
from benchkit.problems.graphs.allocation import AllocationSolver
from benchkit.problems.graphs.bandit_allocation import BanditAllocationSolver
from benchkit.problems.graphs.characteristic import characteristic_time, lower_bound
from benchkit.problems.graphs.environment import GraphEnvironment, SettingName, Sigma
from benchkit.problems.graphs.estimates import (
    BanditPolicy,
    Estimates,
    GraphEstimate,
    GraphPolicy,
    argmax,
)
from benchkit.problems.graphs.means import MeansSource, Probability, choose_means, read_columns
from benchkit.problems.graphs.sparse import SparseGraph, best_revealer
from benchkit.problems.identification.challengers import (
    Challengers,
    Epsilon,
    Leader,
    SetSize,
    Threshold,
    glr_within,
    meeting_point,
    slack_for,
)
from benchkit.problems.identification.confidence import (
    ConfidenceBounds,
    Rate,
    RateName,
    confidence_bound,
)
from benchkit.problems.identification.ladder import Ladder, ScannedArms
from benchkit.problems.identification.leaders import Leaders
from benchkit.problems.identification.samples import samples_of
from benchkit.problems.index import (
    Exploration,
    IndexTree,
    RisingUcbTable,
    UcbTable,
    Unplayed,
    tabulated,
)
from benchkit.problems.linear_algebra import cholesky, solve_lower, solve_upper
from benchkit.problems.posteriors import posterior_draw
from benchkit.problems.scales import (
    MeanRange,
    MeanScale,
    Offset,
    Stretch,
    disguised,
    exploration_for,
    has_unit_rewards,
    noise_of,
    unplayed_for,
)
from benchkit.problems.tables.cells import Row, parse_number, read_rows, without_empty_columns
from benchkit.problems.tables.table import Table
from benchkit.problems.tally import Tally
from benchkit.problems.thompson import Spread, ThompsonSampler
from benchkit.problems.ties import random_argmax, recommend_best
from benchkit.protocols import Floats, Ints
from benchkit.questions import Above, BestArm, Top, question_of

__all__ = [
    "OUR_PAPER",
    "Above",
    "AllocationSolver",
    "ArmChoice",
    "BanditAllocationSolver",
    "BanditPolicy",
    "Best",
    "BestArm",
    "CausalEnvironment",
    "CausalModel",
    "CausalProblem",
    "Challengers",
    "ConfidenceBounds",
    "Cost",
    "Diagram",
    "Elimination",
    "Epsilon",
    "Estimates",
    "Exploration",
    "Family",
    "FamilyName",
    "Floats",
    "GraphEnvironment",
    "GraphEstimate",
    "GraphPolicy",
    "IndexTree",
    "Interventions",
    "Ints",
    "Knowledge",
    "Ladder",
    "Leader",
    "Leaders",
    "MeanRange",
    "MeanScale",
    "MeansSource",
    "Offset",
    "ParentDistributions",
    "Probability",
    "Rate",
    "RateName",
    "RestrictedPolicy",
    "RisingUcbTable",
    "Row",
    "ScannedArms",
    "SetSize",
    "SettingName",
    "Sigma",
    "SparseGraph",
    "Spread",
    "Stretch",
    "Table",
    "Tally",
    "ThompsonSampler",
    "Threshold",
    "Top",
    "UcbTable",
    "Unplayed",
    "affordable_arms",
    "argmax",
    "best_revealer",
    "budget_of",
    "characteristic_time",
    "checked_costs",
    "cholesky",
    "choose",
    "choose_means",
    "confidence_bound",
    "disguised",
    "divergence",
    "exploration_for",
    "family_of",
    "glr",
    "glr_within",
    "has_unit_rewards",
    "limits",
    "located",
    "lower_bound",
    "meeting_point",
    "members",
    "mis",
    "missing_extra",
    "noise_of",
    "optimal_share",
    "parse_number",
    "poisson_quantile",
    "pomis",
    "pooled_mean",
    "posterior_draw",
    "pulls_by_phase",
    "question_of",
    "random_argmax",
    "rare_count",
    "rates",
    "reach",
    "read_bytes",
    "read_columns",
    "read_rows",
    "read_text",
    "recommend_best",
    "samples_of",
    "slack_for",
    "solve_lower",
    "solve_upper",
    "tabulated",
    "tangent",
    "unplayed_for",
    "variance",
    "without_empty_columns",
]
