"""The label table as Parquet."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evaluation.formats import limits
from evaluation.formats.faults import unpacking
from evaluation.formats.labels import written_rule
from evaluation.formats.spool import Spool
from evaluation.formats.table import columns
from evaluation.formats.table.cells import FrameCells, TypedCells
from evaluation.formats.table.flatten import Place, Rows, flatten
from evaluation.formats.table.header import HeaderRules
from evaluation.records import Conversation, InputError

_GROUP_LABELS = 10_000
_GROUP_CHARACTERS = 16_000_000
_MIXED = {b"turnmark": b"json"}  # marks a column of both numbers and text, held as JSON
_PLACE_TYPES = (pa.string(), pa.string(), pa.int32(), pa.string(), pa.string())

# A row group's usual columns, and each further question's answers, whose type is not yet known.
_Group = tuple[list[Any], list[list[Any]]]


def table_of(stream: BinaryIO, rules: HeaderRules) -> tuple[Iterator[columns.Line], TypedCells]:
    with unpacking("a Parquet file"):
        file = pq.ParquetFile(stream, pre_buffer=False)
        is_a_data_frame = not {b"pandas", b"r"}.isdisjoint(file.schema_arrow.metadata or ())
    return enumerate(_rows(stream, file), 1), FrameCells() if is_a_data_frame else TypedCells()


def write(conversations: Iterable[Conversation], questions: Sequence[str], has_pairs: bool) -> Iterator[bytes]:
    further = columns.further(questions, has_pairs)
    groups = (_group(turns, further, has_pairs) for turns in _batches(flatten(conversations, has_pairs)))
    if not further:
        yield from _file(groups, {}, has_pairs)
        return
    # A column has one type, which only the last answer settles, so the groups wait on disk until then.
    kinds: dict[str, set[type]] = {question: set() for question in further}
    with Spool[Any]() as spool:
        for group in groups:
            for seen, answers in zip(kinds.values(), group[1], strict=True):
                seen.update(map(type, answers))
            spool.add(group)
        yield from _file(iter(spool), kinds, has_pairs)


def _rows(stream: BinaryIO, file: Any) -> Iterator[Sequence[object]]:
    with unpacking("a Parquet file"):
        if file.metadata.num_rows > limits.ROWS:
            raise InputError(f"there are more than {limits.ROWS:,} rows; split the file")
        for group in range(file.num_row_groups):
            _check_unpacked(_stated_bytes(file, group))
        _check_texts_in_lists(stream, file)
        index = _named_range(file)
        yield [*file.schema_arrow.names, *index]
        rows = (row for group in range(file.num_row_groups) for row in _rows_in(file, group))
        for number, row in enumerate(rows):
            yield (*row, *(each[number] for each in index.values())) if index else row


def _named_range(file: Any) -> dict[str, range]:
    """pandas stores an index of evenly spaced ids as a note, with no column."""
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    named = [each for each in indexes if isinstance(each, dict) and each["name"]]
    ranges = {str(each["name"]): range(each["start"], each["stop"], each["step"]) for each in named}
    names = file.schema_arrow.names
    return {name: ids for name, ids in ranges.items() if name not in names and len(ids) == file.metadata.num_rows}


def _stated_bytes(file: Any, group: int) -> int:
    """A run of equal values in a list is stored as one, so those are counted apart."""
    stated = file.metadata.row_group(group)
    lists = [place for place in range(stated.num_columns) if file.schema.column(place).max_repetition_level]
    return stated.total_byte_size + 8 * sum(stated.column(place).num_values for place in lists)


def _check_texts_in_lists(stream: BinaryIO, file: Any) -> None:
    """One row's list can repeat a long text without end, so those are measured while they are still packed."""
    paths = [leaf.path for leaf in file.schema if leaf.max_repetition_level and leaf.physical_type == "BYTE_ARRAY"]
    packed = pq.ParquetFile(stream, metadata=file.metadata, pre_buffer=False, read_dictionary=paths)
    for group in range(file.num_row_groups if paths else 0):
        lists = packed.read_row_group(group, columns=paths, use_threads=False).columns
        _check_unpacked(sum(_text_bytes(chunk) for column in lists for chunk in column.chunks))


def _text_bytes(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else 0


def _rows_in(file: Any, group: int) -> Iterator[Sequence[object]]:
    # A repeated text is stored once, so each row may be as large as the whole group claims to be.
    at_once = min(256, max(1, limits.UNPACKED_BYTES // 8 // max(1, _stated_bytes(file, group))))
    unpacked = 0
    for batch in file.iter_batches(batch_size=at_once, row_groups=[group], use_threads=False):
        arrays = [each.dictionary_decode() if pa.types.is_dictionary(each.type) else each for each in batch.columns]
        unpacked += sum(array.nbytes for array in arrays)
        _check_unpacked(unpacked)
        yield from zip(*map(_cells, batch.schema, arrays), strict=True)


def _check_unpacked(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(f"a row group unpacks to more than {limits.UNPACKED_BYTES:,} bytes; write smaller ones")


def _cells(field: Any, column: Any) -> list[object]:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        column = column.cast(pa.string())  # some writers do not mark their text as text
    cells = column.to_pylist()
    if (field.metadata or {}).items() >= _MIXED.items():
        return [cell and json.loads(cell) for cell in cells]
    if pa.types.is_nested(field.type):
        return [None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells]
    return cells


def _batches(turns: Iterator[Rows]) -> Iterator[list[Rows]]:
    batch: list[Rows] = []
    labels = characters = 0
    for turn in turns:
        batch.append(turn)
        labels += len(turn.labels)
        characters += len(turn.labels) * sum(len(text or "") for text in turn.place[3:] + (turn.rival or ())[3:])
        if labels >= _GROUP_LABELS or characters >= _GROUP_CHARACTERS:
            yield batch
            batch, labels, characters = [], 0, 0
    if batch:
        yield batch


def _group(turns: list[Rows], further: list[str], has_pairs: bool) -> _Group:
    labels = [label for turn in turns for label in turn.labels]
    owners = pa.array([number for number, turn in enumerate(turns) for _ in turn.labels], pa.int32())
    usual = [
        *_places([turn.place for turn in turns], owners),
        pa.array([label.rater for label in labels], pa.string()),
        pa.array([label.answers.get("sensible") for label in labels], pa.bool_()).cast(pa.int8()),
        pa.array([label.answers.get("specific") for label in labels], pa.bool_()).cast(pa.int8()),
        pa.array([label.source for label in labels], pa.string()),
        pa.array([label.seconds for label in labels], pa.float64()),
        pa.array([label.instructions for label in labels], pa.string()),
        pa.array([written_rule(label) for label in labels], pa.string()),
        *(_places([turn.rival for turn in turns], owners) if has_pairs else []),
    ]
    return usual, [[label.answers.get(question) for label in labels] for question in further]


def _places(places: Sequence[Place | None], owners: Any) -> list[Any]:
    return [pa.array([each and each[at] for each in places], kind).take(owners) for at, kind in enumerate(_PLACE_TYPES)]


def _table(group: _Group, kinds: dict[str, set[type]], has_pairs: bool) -> Any:
    usual, answers = group
    further = [_answers(column, seen) for column, seen in zip(answers, kinds.values(), strict=True)]
    before, after = usual[: len(columns.FIRST)], usual[len(columns.FIRST) :]
    arrays = [*before, *(array for array, _ in further), *after]
    notes = [*[None] * len(before), *(note for _, note in further), *[None] * len(after)]
    fields = zip(columns.header(list(kinds), has_pairs), arrays, notes, strict=True)
    return pa.table(arrays, schema=pa.schema(pa.field(name, array.type, metadata=note) for name, array, note in fields))


def _answers(answers: list[Any], kinds: set[type]) -> tuple[Any, dict[bytes, bytes] | None]:
    if str not in kinds:
        numbers = [int(answer) if isinstance(answer, bool) else answer for answer in answers]
        return pa.array(numbers, pa.float64() if float in kinds else pa.int64()), None
    if kinds.isdisjoint((bool, int, float)):
        return pa.array(answers, pa.string()), None
    return pa.array([None if answer is None else json.dumps(answer) for answer in answers], pa.string()), _MIXED


def _file(groups: Iterator[_Group], kinds: dict[str, set[type]], has_pairs: bool) -> Iterator[bytes]:
    sink = io.BytesIO()  # emptied after each group: the writer counts its own position
    schema = _table(_group([], list(kinds), has_pairs), kinds, has_pairs).schema
    with pq.ParquetWriter(sink, schema, write_statistics=False) as writer:
        for group in groups:
            writer.write_table(_table(group, kinds, has_pairs))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
