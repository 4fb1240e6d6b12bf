"""How far a policy's estimate of the causal graph is from the truth."""

import math

import numpy as np

from benchkit import Incompatible, InputError, Outcome, Setup, hookimpl


class GraphError:
    """The structural Hamming distance from the policy's `causal_graph()` to the true graph.

    The estimate has a row and a column for each variable, and the reward's last. Entry [i, j] is
    true if i is a parent of j. An edge that is missing, extra or reversed counts 1.
    """

    value_range = (0.0, math.inf)

    def __init__(self, setup: Setup) -> None:
        facts = getattr(setup.environment, "privileged", {})
        if "causal_graph" not in facts or "parents" not in facts:
            raise Incompatible("needs a problem with a causal graph.")
        if not callable(getattr(setup.policy, "causal_graph", None)):
            raise Incompatible("needs a policy with causal_graph().")

        n = len(facts["causal_graph"])
        self.truth = np.zeros((n + 1, n + 1), bool)
        self.truth[:n, :n] = facts["causal_graph"]
        self.truth[facts["parents"], n] = True

    def value(self, outcome: Outcome) -> float:
        """The number of pairs of nodes that the two graphs join differently."""
        estimate = np.asarray(outcome.policy.causal_graph(), bool)
        if estimate.shape != self.truth.shape:
            raise InputError(
                f"causal_graph() has the shape {estimate.shape}, and needs {self.truth.shape}: a "
                "row and a column for each variable, and the reward's last."
            )
        differs = estimate != self.truth
        return float(np.triu(differs | differs.T).sum())


@hookimpl
def benchkit_metrics() -> dict[str, type]:
    """Registers `graph-error`."""
    return {"graph-error": GraphError}
