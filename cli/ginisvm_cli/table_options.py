"""The flags that say how to read a table, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option

from ginisvm.tables.options import ReadOptions

from .flag_groups import with_flag_groups

_PANEL = "Reading the table (a COLUMN is a name, or a number counted from 1)"
_flag = functools.partial(Option, rich_help_panel=_PANEL, show_default=False)
_column = functools.partial(_flag, metavar="COLUMN")

_Text = str | None
_Columns = list[str] | None


@dataclass(frozen=True)
class _TableFlags:
    label: Annotated[_Text, _column(help="The classes. The last column, unless given.")] = None
    drop: Annotated[_Columns, _column(help="Leave it out. Repeat, or list several: a,b.")] = None
    group: Annotated[_Text, _column(help="The column that names each row's sequence.")] = None
    keep: Annotated[_Columns, _column(help="Learn from it, although it looks like an id.")] = None
    text: Annotated[_Columns, _column(help="Read it as categories rather than numbers.")] = None
    header: Annotated[bool | None, _flag(help="Whether the first row names the columns.")] = None
    skip_rows: Annotated[int | None, _flag(metavar="N", help="Lines above the table.")] = None
    separator: Annotated[_Text, _flag(metavar="CHAR", help="A character, tab or space.")] = None
    decimal: Annotated[_Text, _flag(metavar="CHAR", help="A point or a comma.")] = None
    encoding: Annotated[_Text, _flag(metavar="NAME", help="Such as cp1251 or shift_jis.")] = None
    sheet: Annotated[_Text, _flag(metavar="NAME", help="Of a workbook, or an .npz array.")] = None

    def options(self) -> ReadOptions:
        fields = asdict(self)
        fields.update({name: tuple(fields[name] or ()) for name in ("drop", "keep", "text")})
        return ReadOptions(**fields)


def reads_tables(command: Callable[..., Any]) -> Callable[..., Any]:
    """`with_flag_groups`, for a command that also has the parameter `reading: ReadOptions`."""

    @functools.wraps(command)
    def with_options(*, reading: _TableFlags, **others: Any) -> Any:
        return command(reading=reading.options(), **others)

    signature = inspect.signature(command, eval_str=True)
    parameters = [
        p.replace(annotation=_TableFlags if p.name == "reading" else p.annotation)
        for p in signature.parameters.values()
    ]
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return with_flag_groups(with_options)
