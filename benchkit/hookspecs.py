"""The hooks. Each runs once, at start-up, and returns a mapping from id to class or file.

For every component:

- Its parameters are the keyword-only arguments of `__init__`, validated by their annotations.
  One annotated `pathlib.Path` is a data file: it is part of the result's identity and is sent to workers.
- `__init__` is called once for each run. It raises `benchkit.InputError` for bad parameters and
  `benchkit.Incompatible` for a problem that it can't work on.
- `revision`, an integer that defaults to 1, goes up when its numbers change.
"""

from collections.abc import Mapping
from pathlib import Path

import pluggy

hookspec = pluggy.HookspecMarker("benchkit")
hookimpl = pluggy.HookimplMarker("benchkit")


@hookspec
def benchkit_environments() -> Mapping[str, type]:
    """Environments, built as `cls(instance_rng, noise_rng, **parameters)`.

    Required:

    - `problem`: a `benchkit.Problem` with the public facts.
    - `feedback`: a `benchkit.Feedback`. It has `reward` only if the pulled arm's reward is always seen.
    - `step(arm)`: fills `feedback` in place and returns nothing. It draws the same variates from
      `noise_rng` whichever arm is pulled, so that runs stay paired.
    - `mean(arms)` and `best_mean`: the exact means of an array of arms, and the best. Metrics alone see them.

    Optional:

    - `kind`: the kind of problem, under which the leaderboard ranks it.
    - `privileged`: facts by name, added to the problem of a policy that names them in `needs`.
      Such a policy is an unranked yardstick, unless all that it is told is listed in `hints`.
    - `extra_arms`: a need's name, and the larger number of arms open to a policy that declares it.
    - `lacks`: a need's name, and the reason why this instance can't meet it.
    - `examples`: dicts of parameters, on which `benchkit check` tries other components. The default is the defaults.
    - `describe(horizon, delta)`, `arm_name(arm)` and `graph()`, for `benchkit inspect`. They return facts
      by name; a string; and the vertices' names with a list of (from, to, weight) edges.
    """
    raise NotImplementedError


@hookspec
def benchkit_policies() -> Mapping[str, type]:
    """Policies, built as `cls(problem, rng, **parameters)`.

    Required: `select(t)` returns an integer in `range(problem.n_arms)`, with t counting from 1, and
    `update(arm, feedback)` learns from the round.

    Optional:

    - `needs`: the feedback fields, facts and extra arms that it uses. The default is `("reward",)`.
    - `recommend()` and `parents()`: its guess at the best arm and at the reward's parents.
    - `warnings()`: counts of troubles by name, which tables report.
    - `colour`: as "#RRGGBB", for plots.
    """
    raise NotImplementedError


@hookspec
def benchkit_stopping_rules() -> Mapping[str, type]:
    """Stopping rules, built as `cls(problem, **parameters)`.

    Required: `should_stop(t, arm, feedback)`, called after each round.

    Optional:

    - `needs`, as for policies, but only public facts.
    - `horizon`: the number of rounds, if it is fixed. Policies then have `problem.horizon`.
    - `max_rounds`: where the run is cut off and counted as capped. The default is `horizon`, or else 10**7.
    - `recommend()`: the arm that it names as the best.
    - `delta`: the error rate that it promises. `caveat`: a warning for tables to print.
    - `metrics`: the ids of those to use when none is given. The default is `("regret",)`.
    """
    raise NotImplementedError


@hookspec
def benchkit_metrics() -> Mapping[str, type]:
    """Metrics, built as `cls(setup, **parameters)` from a `benchkit.Setup`. They are plain NumPy.

    Required: `value(outcome)` returns the run's finite number, given a `benchkit.Outcome`.

    Optional:

    - `update(trace)`: called with each `benchkit.Trace` in order.
    - `curve()`: an array of rounds and an array of values, or None.
    - `notes`: numbers by name, printed beside the table. `limit`: a mean significantly above it is flagged.
      `bound`: a lower bound on the mean, drawn in plots.
    - Class attributes, False by default: `higher_is_better`; `binary`, for an exact binomial interval; and
      `cumulative`, if a capped run gives only a lower bound.
    """
    raise NotImplementedError


@hookspec
def benchkit_suites() -> Mapping[str, Path]:
    """Suite files, by the name that `benchkit suite` takes."""
    raise NotImplementedError
