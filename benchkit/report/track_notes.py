"""What is said under a track's standings: the caveats, and what an entry lacks."""

from benchkit.analysis.columns import counted
from benchkit.report.run_counts import runs_text
from benchkit.report.tables.texts import number
from benchkit.tracks.entry import TrackEntry
from benchkit.tracks.standings import PROVISIONAL, Standing, Standings
from benchkit.tracks.terms import Terms


def caveats(table: Standings) -> list[str]:
    """What the settings' environments and stopping rules warn of."""
    titles: dict[str, list[str]] = {}
    for cell in table.reference.cells:
        for caveat in filter(None, [cell.setting.caveat, cell.setting.environment_caveat]):
            titles.setdefault(caveat, []).append(str(cell.setting.title))

    everywhere = len(table.terms.settings)
    return [
        caveat if len(where) == everywhere else f"{'; '.join(where)}: {caveat}"
        for caveat, where in titles.items()
    ]


def left_out(table: Standings) -> list[str]:
    """The entries that have no row."""
    terms = table.terms
    pairs = [(own.record.name, twin.record.name) for own, twin in table.field.twins]
    lines = [f"{own}: not shown, as it repeats {name}." for own, name in pairs if own != name]
    for stray in (each.record for each in table.field.strays):
        where = (
            f"edition {stray.edition}" if stray.edition not in (0, terms.edition) else "other terms"
        )
        lines.append(f"{stray.name}: not shown, as it was run on {where}.")
    return list(dict.fromkeys(lines))


def what_is_missing(terms: Terms, standing: Standing) -> str:
    """Why an entry has no rank, with the first cause. It is empty for one that has a rank."""
    if standing.rank is not None:
        return ""

    text = f"not ranked: {standing.status}."
    if standing.status == PROVISIONAL:
        runs = runs_text([each.provisional_runs for each in terms.settings])
        seeds = "the practice seeds" if terms.practice else "the first seeds"
        text = (
            f"provisional place {standing.place}, from {runs} in each setting, on {seeds}. With so "
            "few runs, a rare bad one may be missed. The score may then be too high, even beyond "
            "its interval. To find its place, every entry was scored on those same few runs. The "
            "table shows the others' scores from all their runs, so the order can look wrong."
        )

    if failing := next((cell for cell in standing.cells if cell.failed), None):
        cause = failing.data.failures[min(failing.data.failures)]
        return f"{text} First cause, in {failing.setting.title}: {cause}"
    if refusing := next((cell for cell in standing.cells if cell.skipped), None):
        return f"{text} In {refusing.setting.title}: {refusing.skipped}"
    return text


def remedy(terms: Terms, standing: Standing) -> list[str]:
    """The command that would rank an entry, or that repeats its first failure."""
    if failing := next((cell for cell in standing.cells if cell.failed), None):
        run = min(failing.data.failures)
        return [f"Repeat it with: {failing.entry.run_command} --debug-run {run}"]
    if not standing.can_be_finished:
        return []
    return [f"Rank it with: {standing.entry.command(terms.address, terms.board)}"]


def cautions(standing: Standing) -> list[str]:
    """What its runs warned of, each once."""
    lines = []
    warned: dict[str, list[int]] = {}
    for cell in standing.played:
        lines += cell.entry.cautions
        lines += filter(None, [cell.entry.tuning_note])
        for what, count in cell.data.warnings.items():
            warned.setdefault(what, []).append(count)

    for what, counts in warned.items():
        lines.append(f"in {counted(len(counts), 'setting')}, {sum(counts):,} {what}.")
    if any(cell.entry.stops_itself and not cell.entry.proven for cell in standing.played):
        lines.append("its own stopping rule is unproven.")
    return list(dict.fromkeys(lines))


def verification_text(entry: TrackEntry) -> str:
    """What `accept` did for a board's entry."""
    checked = entry.verification
    if checked is None:
        return f"Not verified: {entry.unverified}"
    score, low, high = map(number, checked.fresh_score)
    return (
        f"{'Sampled' if entry.is_sampled else 'Verified'} on {checked.date}: "
        f"{checked.replayed:,} of {checked.runs:,} runs were played again, and "
        f"{checked.differed:,} differed. On {checked.fresh_runs:,} runs with fresh "
        f"seeds it scored {score}x [{low}, {high}]."
    )
