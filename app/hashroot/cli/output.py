"""Results go to standard output, everything else to standard error. No text is read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hashroot import clock, files
from hashroot.errors import BadInputError

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console, RenderableType
    from rich.text import Text

    from hashroot.models.common import Page

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AlwaysJson = Annotated[bool, typer.Option("--json", hidden=True)]

_PIPE_WIDTH = 1000


@cache
def messages() -> "Console":
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True, highlight=False)


def plain(value: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(_printable(value), style)


def _printable(value: object) -> str:
    if isinstance(value, datetime):
        value = clock.format_time(value)
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, bool):
        value = "yes" if value else "no"
    text = "-" if value is None or value == "" else str(value)
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def raw(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def public_file(content: bytes, out: Path | None) -> None:
    """Without `out`, to standard output."""
    if out:
        files.write_durably(out, content, files.PUBLIC)
    elif sys.stdout.isatty() and not content.isascii():
        raise BadInputError("usage", "this is binary, and no text for a terminal; give --out FILE")
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH, highlight=False)
    with console.capture() as captured:
        console.print(renderable)
    raw("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))


def as_json(result: "BaseModel | Mapping[str, object]") -> None:
    fields = result if isinstance(result, Mapping) else result.model_dump(mode="json")
    raw(json.dumps(fields, indent=2) + "\n")


def done(sentence: str, result: "BaseModel", *, json: bool) -> None:
    """For a change whose result a person needs only to see confirmed."""
    if json:
        as_json(result)
    else:
        raw(f"{_printable(sentence)}\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    grid = Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading.upper(), overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    show(grid)


def page(
    found: "Page[Any]", headings: Sequence[str], rows: Iterable[Sequence[object]], *, json: bool
) -> None:
    if json:
        as_json(found)
        return
    table(headings, rows)
    if found.next_cursor:
        note(f"There are more: add --cursor {found.next_cursor}")


def fields(values: Mapping[str, object]) -> None:
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in values.items():
        grid.add_row(plain(name), plain(value))
    show(grid)


def note(message: str) -> None:
    _tell("", "", message)


def warn(*warnings: str) -> None:
    for warning in warnings:
        _tell("warning: ", "yellow", warning)


def error(message: str) -> None:
    _tell("error: ", "bold red", message)


def _tell(label: str, style: str, message: str) -> None:
    if sys.stderr.isatty():
        from rich.text import Text

        messages().print(Text.assemble((label, style), plain(message)))
    else:
        sys.stderr.write(f"{label}{_printable(message)}\n")
