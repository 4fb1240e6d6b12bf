"""`benchkit list` and `benchkit show`."""

import inspect
import shutil
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from benchkit.cli.shared import StoreOption, flag, load_registry
from benchkit.errors import InputError, choose
from benchkit.files import DEFAULT_STORE, read_text
from benchkit.loading.registry import FILE_KINDS, NOUNS, Item, Registry
from benchkit.report.escaping import one_line, printable
from benchkit.workers.streams import quiet_plugins

_KIND_OF_HEADING = {
    "environments": "environment",
    "policies": "policy",
    "stopping-rules": "stopping",
    "metrics": "metric",
    "suites": "suite",
    "tracks": "track",
}
_OTHER_SPELLINGS = {"stopping_rules": "stopping", "envs": "environment", "results": "results"}
_NARROWEST_SUMMARY = 20


def list_(
    kind: Annotated[
        str | None, typer.Argument(help=", ".join([*_KIND_OF_HEADING, "results"]))
    ] = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """List what is installed, and from which plugin; or the results in a store."""
    spellings = _KIND_OF_HEADING | {name: name for name in NOUNS} | _OTHER_SPELLINGS
    wanted = spellings[choose(kind, spellings, "kind")] if kind else None
    if wanted == "results":
        from benchkit.cli.reporting import results

        results(store)
        return

    items = load_registry().all()
    for heading, each in _KIND_OF_HEADING.items():
        if wanted in (None, each):
            print(heading)
            _print_items([item for item in items if item.kind == each])


def _print_items(items: list[Item]) -> None:
    width = shutil.get_terminal_size((120, 24)).columns
    id_width = max((len(one_line(item.id)) for item in items), default=0)
    plugin_width = max((len(one_line(item.plugin)) for item in items), default=0)
    for item in items:
        start = f"  {one_line(item.id):{id_width}}  {one_line(item.plugin):{plugin_width}}  "
        room = max(_NARROWEST_SUMMARY, width - len(start))
        summary = textwrap.shorten(one_line(_summary(item)), room, placeholder=" ...")
        print((start + summary).rstrip())


def _summary(item: Item) -> str:
    if item.kind not in FILE_KINDS:
        first_paragraph = (inspect.getdoc(item.target) or "").partition("\n\n")[0]
        return " ".join(first_paragraph.split())

    import tomllib

    try:
        table = tomllib.loads(read_text(Path(item.target)))
    except ValueError as error:
        return f"can't be read: {error}"
    if table.get("fault"):
        return "An old edition."
    return str(table.get("question") or table.get("title", ""))


def show(
    name: Annotated[
        str | None, typer.Argument(metavar="ID", help="An id, or file.py:Class.")
    ] = None,
    catalogue: Annotated[
        bool, flag("--all", "Print every installed component, as Markdown.")
    ] = False,
) -> None:
    """Show a component's description and parameters, or a suite's or a track's file."""
    from benchkit.tools import describing

    if catalogue == (name is not None):
        raise InputError("give either an ID or --all.")

    registry = load_registry()
    if name is None:
        print(printable(describing.catalogue(registry.all())), end="")
        return
    for item in _items_named(name, registry):
        if item.kind in FILE_KINDS:
            heading = f"# The {item.kind} {item.id}, from {item.plugin}"
            print(printable(f"{heading}\n{read_text(Path(item.target))}"))
        else:
            print(printable(describing.as_text(item)))


def _items_named(name: str, registry: Registry) -> list[Item]:
    from benchkit.loading.resolver import Resolver
    from benchkit.loading.specs import read_spec

    spec = read_spec(name, name)
    if ".py" in str(spec.target):
        with quiet_plugins():
            found = Resolver(registry).find(None, spec)
        return [Item(found.kind, found.id, found.code.cls, found.origin)]

    names = {name for item in registry.all() for name in (item.id, item.id.partition("@")[0])}
    name = choose(str(spec.target), names, "id")
    newest = [item for item in registry.editions(name)[-1:] if "@" in item.id and "@" not in name]
    return [item for item in registry.all() if item.id == name] + newest


COMMANDS = (list_, show)
