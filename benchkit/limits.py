"""Every stated limit. docs/limits.md lists them for users."""

from benchkit.errors import InputError

CELLS = 10_000
RUNS = 1_000_000
TOTAL_RUNS = 10_000_000
ROUNDS = 10**12
JOBS = 1_024
FILE_BYTES = 64 * 2**20
SUITE_BYTES = 2**20
SUBMISSION_BYTES = 400_000
RESULTS_BYTES = 8 * 10**6
VARIABLES = 500
LEVELS = 100
TABLE_ENTRIES = 2**24
SEARCHED_SETS = 100_000
TABULATED_ARMS = 10_000_000
PRINTED_ARMS = 1_000_000
GRAPH_VERTICES = 1_000
DRAWN_VERTICES = 100
PANELS = 60
SWEEP_POINTS = 200


def require(count: float, limit: int, what: str) -> None:
    """Refuses a count past its limit. `what` names the things counted."""
    if count > limit:
        shown = f"{count:,}" if count < 10**15 else f"about 1e{len(str(int(count))) - 1}"
        raise InputError(f"too many {what}: {shown}, and the limit is {limit:,}.")
