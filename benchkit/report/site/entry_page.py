"""What the site says of one entry on one edition: what it is, how it did, and how to repeat it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchkit.loading.libraries import DISTRIBUTION
from benchkit.report.site import addresses
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Grid, plain_row
from benchkit.report.tables.track_tables import estimate_texts, metric_of
from benchkit.store.records import CellRecord, Credit
from benchkit.tracks.standings import Standing
from benchkit.tracks.submission import read_files
from benchkit.tracks.terms import Terms


@dataclass(frozen=True)
class EntryPage:
    """The standing has played some setting."""

    terms: Terms
    standing: Standing

    @property
    def address(self) -> str:
        """Its file."""
        return addresses.of_entry(self.terms, self.standing.name)

    @property
    def credit(self) -> Credit:
        """Who made it."""
        return self.standing.entry.record.credit

    @property
    def record(self) -> CellRecord:
        """The description of its first cell."""
        return self.standing.played[0].data.record

    @property
    def paragraphs(self) -> list[str]:
        """Its class's docstring."""
        return [part for part in re.split(r"\n\s*\n", self.credit.description) if part.strip()]

    @property
    def tuning(self) -> str:
        """What was tried, and what was chosen."""
        record = self.standing.entry.record
        chosen = self.standing.played[0].entry.tuned
        tried = (
            f"{name} = {value}, from "
            + ", ".join(dict.fromkeys(str(each.parameters.get(name)) for each in record.grid))
            for name, value in chosen.items()
        )
        return "; ".join(tried) if record.grid else texts.tuned_text(self.standing.played[0].entry)

    @property
    def command(self) -> str:
        """The command that repeats its runs. That of a board's entry starts in its folder."""
        entry = self.standing.entry
        if self.terms.board is None:
            return entry.command(self.terms.address)
        command = entry.command(self.terms.address, Path("../../.." if entry.folder else "."))
        return command.replace(f"{self.terms.board.absolute()}{os.sep}", "")

    @property
    def release(self) -> str | None:
        """The release that gives its numbers, if today's code doesn't. Tracks came with 0.2."""
        played = self.record.versions.get(DISTRIBUTION, "").replace("0.1.", "0.2.")
        return None if self.standing.entry.repeatable else played

    @property
    def code(self) -> dict[str, str]:
        """A verified entry's Python files, by name."""
        entry = self.standing.entry
        if entry.folder is None or entry.verification is None:
            return {}
        files = read_files(entry.folder, entry.record).items()
        return {name: text.decode(errors="replace") for name, text in files if name.endswith(".py")}

    @property
    def results(self) -> Grid:
        """Its mean in each setting."""
        metric = metric_of(self.standing.played[0])
        rows = [
            plain_row(setting.title, *estimate_texts(cell))
            for cell, setting in zip(self.standing.cells, self.terms.settings, strict=True)
        ]
        headers = ("setting", f"mean {metric}", "95% CI", "runs")
        return Grid("Results", [], headers, [0], rows).with_optional("runs")

    def as_json(self) -> dict[str, Any]:
        """Its item in leaderboard.json."""
        standing = self.standing
        policy = self.record.policy
        checked = standing.entry.verification
        return {
            "name": standing.name,
            "policy": policy.id,
            "parameters": policy.parameters,
            "tuned": standing.played[0].entry.tuned,
            "tried": standing.played[0].entry.tried,
            "told": standing.told,
            **self.credit.model_dump(exclude={"description"}),
            "verified": checked and checked.model_dump(),
            "source": policy.origin,
            "code": policy.code,
            "versions": self.record.platform | self.record.versions,
            "command": self.command,
            "release": self.release,
            "page": self.address,
        }
