"""Finding the instance on which a policy does worst."""

import warnings
from pathlib import Path
from typing import Any

from benchkit.api import Place, open_session
from benchkit.files import DEFAULT_STORE
from benchkit.planning.suite import Source
from benchkit.tools.hardest.findings import Hardest
from benchkit.tools.hardest.hunting import Request, hunt


def hardest(
    source: Source | None = None,
    *,
    policy: Any,
    env: Any = None,
    against: Any = None,
    stop: Any = None,
    metric: Any = None,
    vary: Any = None,
    budget: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    out: Place | None = None,
    plot: Place | None = None,
    jobs: int | None = None,
    store: Place | None = DEFAULT_STORE,
    force: bool = False,
    timeout: float | None = None,
    scheduler: Any = None,
    interpret: bool = False,
) -> Hardest:
    """Search `env`, or each setting of a track or a suite, for where `policy` does worst.

    A component is given as a class, a string such as "ucb[c=0.5]", or a dict with an "id".

    Args:
        source: A track or a suite to search. Give this or `env`.
        policy: The policy to find hard instances for.
        env: The environment whose instances are searched.
        against: A rival policy. The search then looks for the worst ratio to it.
        stop: The stopping rule.
        metric: What to make as bad as possible. By default, the stopping rule's first metric.
        vary: Ranges for parameters of the environment, such as {"means": (0.05, 0.95)}.
        budget: The rounds to spend on each setting.
        runs: The runs with which the reported means are measured.
        seed: The search's seed.
        out: A file to which a suite of the instances found is written.
        plot: A file to which their figure is written.
        jobs, store, force, timeout, scheduler, interpret: As for `run_suite`.

    Bad input raises `InputError`.
    """
    files = [None if each is None else Path(each).expanduser() for each in (out, plot)]
    sought = source, env, policy, against, stop, metric, vary, budget, runs, seed
    with open_session(store, jobs, scheduler, timeout, force) as session:
        results = hunt(Request(*sought, files[0], files[1], interpret), session)

    for note in results.left_out:
        warnings.warn(note, stacklevel=2)
    return results
