"""Which columns are features, and which is the label: for training, and for a trained model."""

from collections import Counter
from typing import NamedTuple

from ..inputs import InputSteps
from ..support.arrays import Labels
from ..support.encoding import are_numbered
from ..support.errors import InputError
from ..support.phrases import counted, listed
from .grid import LABEL_WORDS, Grid, numbered, plain
from .identifiers import COUNTS_ROWS, why_identifier
from .numbers import is_missing
from .options import ReadOptions
from .spelling import match_spellings, match_texts


class Roles(NamedTuple):
    features: list[int]
    label: int | None
    group: int | None


def roles_for_training(grid: Grid, options: ReadOptions) -> Roles:
    group, _, left = _candidates(grid, options, drop_flag="`drop`")
    label = grid.label if options.label is None else grid.find(options.label, "`label`")
    if label is None and left:
        label = left[-1]
        if plain(grid.names[label]) not in LABEL_WORDS:
            grid.notes += [
                f"the label is the last column; if it is {grid.title(column)}, "
                f"give `label={grid.flag(column)!r}`"
                for column in left
                if plain(grid.names[column]) in LABEL_WORDS
            ]
    if label is not None and label not in left and not grid.is_empty(label):
        raise InputError(f"{grid.title(label)} is the label, so it cannot be dropped or a group")
    return Roles([column for column in left if column != label], label, group)


def roles_for_model(
    grid: Grid, options: ReadOptions, like: InputSteps, classes: Labels | None
) -> Roles:
    """By name if both sides have names, and else by position."""
    group, rest, left = _candidates(grid, options, drop_flag=None)
    label = grid.label if options.label is None else grid.find(options.label)
    names = like.names or ()
    if grid.named and names and (not are_numbered(names) or set(names) <= set(grid.names)):
        features = _by_name(grid, names)
    else:
        # Without a header, an empty column may be a feature that every row lacks.
        columns = [column for column in (left if grid.named else rest) if column != label]
        features = _by_position(grid, columns, like, classes, labelled=label is not None)
        if grid.named or not are_numbered(names):
            side = "model" if grid.named else "file"
            grid.notes.append(f"the {side} names no columns, so they are matched by position")
    spare = sorted(set(left) - set(features))
    if label not in spare:
        label = _find_label(grid, spare, like, classes)
    if unused := [grid.names[column] for column in spare if column != label]:
        grid.notes.append(f"the model does not use {listed(unused)}")
    return Roles(features, label, group)


def _candidates(
    grid: Grid, options: ReadOptions, *, drop_flag: str | None
) -> tuple[int | None, list[int], list[int]]:
    """The group, the other columns that are not dropped, and those without the margins.

    A separator at the end of every line, or a margin in a sheet, makes a column of nothing.
    """
    group = None if options.group is None else grid.find(options.group, "`group`")
    gone = grid.find_all(options.drop, drop_flag) | {group}
    rest = [column for column in range(len(grid.names)) if column not in gone]
    return group, rest, [c for c in rest if grid.names[c] != numbered(c) or not grid.is_empty(c)]


def _by_name(grid: Grid, names: tuple[str, ...]) -> list[int]:
    """By spelling; else in any case; else, since R and databases rewrite `length (cm)` as
    `length..cm.` or `length_cm`, by letters and digits alone."""
    found = match_spellings(names, grid.names, (plain, _letters))
    claims = Counter(found.values())
    for name in names:
        if name not in found or (claims[found[name]] > 1 and grid.names[found[name]] != name):
            hint = "" if found else "; if those are data, give `header=False`"
            raise InputError(
                f"the model's column {name!r} is missing; {grid.suggestion(name)}{hint}"
            )
    if renamed := [
        f"{grid.names[c]} for {n}" for n, c in found.items() if plain(grid.names[c]) != plain(n)
    ]:
        grid.notes.append(f"columns are matched despite their punctuation: {listed(renamed, 3)}")
    return [found[name] for name in names]


def _letters(name: str) -> str | None:
    return "".join(filter(str.isalnum, plain(name))) or None


def _by_position(
    grid: Grid, left: list[int], like: InputSteps, classes: Labels | None, *, labelled: bool
) -> list[int]:
    """The model's columns alone, or laid out as in training, or followed by the label."""
    wanted = like.n_columns
    places = {grid.names[column]: column for column in left}
    trained = [places[name] for name in like.names or () if name in places]
    as_trained = len(trained) == wanted
    label = places.get(like.label_name or "")
    if as_trained and label is not None and _may_be_label(grid, label, classes):
        return trained
    while len(left) > wanted and grid.is_empty(left[-1]):
        left = left[:-1]
    as_trained = as_trained and set(trained) <= set(left)
    if as_trained and (labelled or label in left) and like.label_name in grid.names:
        return trained
    ends_in_label = len(left) > wanted and not labelled and _may_be_label(grid, left[-1], classes)
    left = _without_surplus(grid, left, like, trained if as_trained else left, ends_in_label)
    if len(left) == wanted:
        return left
    if as_trained and not (len(left) == wanted + 1 and ends_in_label):
        return trained
    if len(left) == wanted + 1 and grid.label is None:
        return left[:-1]
    raise InputError(
        f"there {'is' if len(left) == 1 else 'are'} {counted(len(left), 'column')}, and the model "
        f"takes {wanted} and perhaps a label; `drop` removes a column"
    )


def _without_surplus(
    grid: Grid, left: list[int], like: InputSteps, trained: list[int], ends_in_label: bool
) -> list[int]:
    """Leave out margins and an id, but never so that the label would become a feature.

    `trained` are the columns that may be features, as far as the training file shows.
    """
    kept = list(left)
    for column in left:
        why = why_identifier(grid, column) if column == grid.first_filled else None
        if len(kept) <= like.n_columns or not (why or grid.is_empty(column)):
            continue
        text = not grid.named and like.categories and like.categories[0]
        may_be_feature = column in trained and (why in (None, COUNTS_ROWS) or text)
        if len(kept) == like.n_columns + 1 and may_be_feature:
            if column > grid.first_filled:  # a gap among the features
                break
            if ends_in_label:
                grid.notes.append(
                    f"{grid.title(column)} is read as a feature, though {why or 'it is empty'}; "
                    f"if it is none, give `drop={grid.flag(column)!r}`"
                )
                break
        kept.remove(column)
    return kept


def _find_label(
    grid: Grid, spare: list[int], like: InputSteps, classes: Labels | None
) -> int | None:
    """The column named as in training, or else the last spare one that holds the classes."""
    named = None if like.label_name is None else grid.by_name(like.label_name)
    if named in spare:
        return named
    for column in reversed(spare):
        last = all(map(grid.is_empty, range(column + 1, len(grid.names))))
        likely = last or plain(grid.names[column]) in LABEL_WORDS
        if (likely or like.label_name is None) and _holds_classes(grid, column, classes):
            return column
    return None


def _may_be_label(grid: Grid, column: int, classes: Labels | None) -> bool:
    unknown = not grid.is_empty(column) and all(map(is_missing, grid.texts(column)))
    return unknown or _holds_classes(grid, column, classes)


def _holds_classes(grid: Grid, column: int, classes: Labels | None) -> bool:
    if classes is None or not len(classes):
        return why_identifier(grid, column) is None
    texts = grid.texts(column)
    known = match_texts(texts, classes)
    return 2 * sum(text in known for text in texts) >= len(texts)
