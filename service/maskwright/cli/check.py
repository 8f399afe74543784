"""`maskwright check`: what the service would make of each schema, with no server and no model."""

import json
import sys
from collections import Counter
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maskwright.errors import InvalidRequest, StartupError

if TYPE_CHECKING:
    from maskwright.grammar import Limits

MEANINGS = {
    "exact": ("green", "the grammar admits the same documents"),
    "narrowed": ("cyan", "the grammar admits only valid documents, but not all of them"),
    "checked": ("yellow", "the grammar admits some invalid documents, which validation catches"),
    "refused": ("red", "it cannot be served"),
}


def check(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="JSON, YAML, Lark or GBNF. With none, or -, standard input."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", envvar="MASKWRIGHT_JSON", help="Print one line of JSON for each file.")
    ] = False,
    keep_open: Annotated[
        bool,
        typer.Option(
            "--keep-open",
            envvar="MASKWRIGHT_KEEP_OPEN",
            help="Leave out the style of generation: closed objects, bounded digits, fixed separators.",
        ),
    ] = False,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="OLD", envvar="MASKWRIGHT_AGAINST", help="Also compare with this earlier version."
        ),
    ] = None,
    compatibility: Annotated[
        str,
        typer.Option(envvar="MASKWRIGHT_COMPATIBILITY", help="For --against: FORWARD, BACKWARD or FULL."),
    ] = "FORWARD",
) -> None:
    """Show what the service would make of each schema. Exits 1 if any is refused or incompatible."""
    import asyncio

    from maskwright.grammar import Style
    from maskwright.grammar.checking import STANDARD_INPUT, Job, check_files, read_file
    from maskwright.grammar.compatibility import LEVELS
    from maskwright.grammar.files import read_constraint

    if not files and sys.stdin.isatty():
        raise typer.BadParameter("name a file, or send a schema to standard input")
    if compatibility.upper() not in LEVELS:
        raise typer.BadParameter(f"--compatibility must be one of {', '.join(LEVELS)}")
    limits = _limits_from_environment()
    try:
        old = None if against is None else read_constraint(read_file(against, limits), against)
    except InvalidRequest as error:
        raise InvalidRequest(f"{against}: {error.message}") from None
    names = files or [STANDARD_INPUT]
    job = Job(
        Style(close_objects=not keep_open, flexible_whitespace=keep_open), limits, old, compatibility.upper()
    )
    reports = check_files(names, job, sys.stdin.buffer.read() if STANDARD_INPUT in names else b"")
    tally = asyncio.run(_print_all(reports, as_json=as_json))
    if len(names) > 1 and not as_json:
        typer.echo(
            f"\n{len(names)} files: " + ", ".join(f"{count} {what}" for what, count in tally.most_common())
        )
    if tally["refused"] or tally["incompatible"]:
        raise typer.Exit(1)


def _limits_from_environment() -> "Limits":
    from pydantic import ValidationError
    from pydantic_settings import BaseSettings, SettingsConfigDict

    from maskwright.grammar import Limits

    class Environment(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="MASKWRIGHT_", env_nested_delimiter="__")
        limits: Limits = Limits()

    try:
        return Environment().limits
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise StartupError(
            f"MASKWRIGHT_{'__'.join(map(str, error['loc'])).upper()}: {error['msg']}"
        ) from None


async def _print_all(reports: AsyncIterator[dict[str, Any]], *, as_json: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    async for report in reports:
        tally[report["enforcement"]] += 1
        if report.get("incompatibilities"):
            tally["incompatible"] += 1
        typer.echo(json.dumps(report) if as_json else _readable(report))
    return tally


def _readable(report: dict[str, Any]) -> str:
    colour, meaning = MEANINGS[report["enforcement"]]
    lines = [f"{_plain(report['file'])}: {typer.style(report['enforcement'], colour, bold=True)} ({meaning})"]
    for finding in report["findings"]:
        lines.append(_plain(f"  {finding['pointer'] or '(root)'}: {finding['message']}"))
    if report.get("incompatibilities") == []:
        lines.append(typer.style("  compatible with the old version", "green"))
    for each in report.get("incompatibilities", ()):
        lines.append(typer.style(_plain(f"  {each['message']}"), "red"))
        if each["example"]:
            lines.append(_plain(f"    for example: {each['example']}"))
    return "\n".join(lines)


def _plain(text: str) -> str:
    """A schema's keys may hold a terminal's control codes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
