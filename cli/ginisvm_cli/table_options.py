"""The flags that say how to read a table, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ginisvm.tables.options import ReadOptions


def _flag(field: str, kind: Any, metavar: str | None, help: str, *names: str) -> inspect.Parameter:
    option = typer.Option(
        *names or [f"--{field.replace('_', '-')}"],
        metavar=metavar,
        help=help,
        show_default=False,
        rich_help_panel="Reading the table (a COLUMN is a name, or a number counted from 1)",
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_FLAGS = (
    _flag("label", str, "COLUMN", "The column of classes. The last one, unless given."),
    _flag("drop", list[str], "COLUMN", "Leave a column out. Repeat it, or list several: a,b."),
    _flag("group", str, "COLUMN", "The column that names each row's sequence."),
    _flag("keep", list[str], "COLUMN", "Learn from a column although it looks like an id."),
    _flag("text", list[str], "COLUMN", "Read a column as categories rather than numbers."),
    _flag("header", bool, None, "Whether the first row names the columns.", "--header/--no-header"),
    _flag("skip_rows", int, "N", "The number of lines above the table."),
    _flag("separator", str, "CHAR", "What stands between cells: a character, tab or space."),
    _flag("decimal", str, "CHAR", "The decimal mark: a point or a comma."),
    _flag("encoding", str, "NAME", "The text encoding, such as cp1251 or shift_jis."),
    _flag("sheet", str, "NAME", "The sheet of a workbook, or the table of an .npz file."),
)


def reads_tables(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace a command's parameter `reading: ReadOptions` by the flags. Put it below Typer's."""
    signature = inspect.signature(command, eval_str=True)

    @functools.wraps(command)
    def with_flags(*args: Any, **kwargs: Any) -> Any:
        given = {flag.name: kwargs.pop(flag.name, None) for flag in _FLAGS}
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None
        }
        return command(*args, reading=ReadOptions(**fields), **kwargs)

    parameters = [p for p in signature.parameters.values() if p.name != "reading"] + list(_FLAGS)
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_flags
