"""Parse a table file into lines of cells, once for each delimiter that it might have."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

from vit.data.readers.file_tree import FileTree, has_image_suffix
from vit.data.readers.tables.annotations import convert_cvat, convert_json
from vit.errors import VitError
from vit.utils.extras import require

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".xml", ".parquet")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")  # the last is refused by name
BINARY_SUFFIXES = (".parquet", *WORKBOOK_SUFFIXES)
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".lst", *_RECORD_SUFFIXES, *WORKBOOK_SUFFIXES)
_MAX_BYTES = 10**9  # ten million rows
_SAMPLE_LINES = 300
_WESTERN_CHARACTERS = re.compile(r"(?<=[A-Za-z])[À-ÿŠšŒœ]{1,2}|[À-ÿŠšŒœ]{1,2}(?=[A-Za-z])|[\u2013\u2014\u2019“”°€\xa0]")

type Line = tuple[int, list[str]]  # the line number from 1, and the cells; a list in a cell is written as JSON


@dataclass(frozen=True)
class TableDialect:
    delimiter: str  # empty for formats with named fields, whose names are then the first line
    iterate_lines: Callable[[], Iterator[Line]]
    sheet: str = ""  # of a workbook

    @cached_property
    def sample(self) -> list[Line]:
        """The first lines."""
        lines: list[Line] = []
        with suppress(VitError):  # raised again if this dialect is chosen
            lines.extend(islice(self.iterate_lines(), _SAMPLE_LINES))
        return lines


def normalize_heading(heading: str) -> str:
    """`Image ID`, `image_id` and `imageId` all become `imageid`."""
    return re.sub(r"[\W_]", "", heading.casefold())


def list_dialects(tree: FileTree, file: str) -> list[TableDialect]:
    name = file.lower()
    if tree.get_size(file) > _MAX_BYTES:
        raise VitError(f"{file} is larger than the limit of 1 GB for a table")
    if name.endswith(WORKBOOK_SUFFIXES):
        return _list_sheets(tree, file)
    if name.endswith(_RECORD_SUFFIXES):
        columns = tabulate_records(_read_records(tree, file))
        return [TableDialect("", partial(enumerate, [list(columns), *map(list, zip(*columns.values(), strict=True))]))]
    lines = io.StringIO(read_text(tree, file), newline=None).readlines()
    delimited = [TableDialect(delimiter, partial(_parse_delimited, file, lines, delimiter)) for delimiter in ",;\t|"]
    return [*delimited, *(TableDialect(" ", partial(_parse_whitespace, lines, flag)) for flag in (False, True))]


def read_text(tree: FileTree, file: str) -> str:
    """Text that is not Unicode has the encoding of the option, or else Windows-1252 if that gives Western words."""
    content = tree.read_bytes(file)
    with suppress(UnicodeError):
        return content.decode(json.detect_encoding(content))
    with suppress(UnicodeError):
        text = content.decode(tree.encoding or "cp1252")
        if tree.encoding or _WESTERN_CHARACTERS.sub("", text).isascii():
            return text
    raise VitError(
        f"{file} is not valid {tree.encoding or 'UTF-8, UTF-16 or Windows-1252'} text: save it as 'CSV UTF-8', or pass "
        "--data.encoding, such as cp1252 (Western), cp1250 (Central European), cp1251, cp932 or gbk"
    )


def _list_sheets(tree: FileTree, file: str) -> list[TableDialect]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, has_merges = {}, not file.lower().endswith(".ods")
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(tree.read_bytes(file)))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
            sheets[name] = rows = sheet.to_python(skip_empty_area=False)
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                for row in rows[top + 1 : bottom + 1]:  # a merged label or group applies to each of its rows
                    row[column : column + 1] = rows[top][column : column + 1]
    except CalamineError as error:
        raise VitError(f"{file} cannot be read as a workbook ({error}): save a sheet as 'CSV UTF-8'") from error

    def iterate_lines(rows: Sequence[Sequence[object]]) -> Iterator[Line]:
        for number, row in enumerate(rows, 1):
            if any(cells := [_format_cell(cell).removesuffix(".0" * isinstance(cell, float)) for cell in row]):
                yield number, cells

    return [TableDialect(",", partial(iterate_lines, rows), name) for name, rows in sheets.items()]


@contextmanager
def open_parquet(file: str, content: io.BytesIO | None = None) -> Iterator["ParquetFile"]:
    """Report an error in the `with` block as damage to `file`, unless it is from the operating system."""
    parquet = require("pyarrow.parquet", "datasets")
    try:  # with a buffer, a large row group is read page by page
        with parquet.ParquetFile(content or file, buffer_size=2**20, pre_buffer=False) as opened:
            yield opened
    except (OSError, require("pyarrow", "datasets").ArrowException) as error:
        if getattr(error, "errno", None):
            raise
        raise VitError(f"{file} is damaged or not fully downloaded ({error})") from error


def _parse_delimited(file: str, lines: list[str], delimiter: str) -> Iterator[Line]:
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise VitError(f"{file}, line {number}: a quote may be left open ({error})") from error


def _parse_whitespace(lines: list[str], paths_have_spaces: bool) -> Iterator[Line]:
    """Parse a Caffe-style list. A spreadsheet reads it as one column, and may put quotes around each line."""
    for number, line in enumerate(lines, 1):
        cells = [cell.strip('"') for cell in line.split()]
        if cells and not cells[0].startswith("#"):
            ends = (index for index, cell in enumerate(cells, 1) if has_image_suffix(cell))
            end = next(ends, 1) if paths_have_spaces else 1
            yield number, [" ".join(cells[:end]), *cells[end:]]


def _read_records(tree: FileTree, file: str) -> list[dict[str, object]]:
    """JSON may be a list of objects, an object on each line, or one object that maps paths to labels."""
    if file.lower().endswith(".parquet"):
        with open_parquet(file, io.BytesIO(tree.read_bytes(file))) as parquet:
            return parquet.read().to_pylist()
    if file.lower().endswith(".xml"):
        try:
            return convert_cvat(tree.read_bytes(file))
        except (SyntaxError, ValueError, LookupError) as error:
            raise VitError(f"{file} is not valid XML ({error})") from error
    text = io.StringIO(read_text(tree, file), newline=None).read()
    is_json_lines = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    try:
        value = list(map(json.loads, filter(str.strip, text.split("\n")))) if is_json_lines else json.loads(text)
        value = convert_json(value)
    except (ValueError, RecursionError) as error:
        raise VitError(f"{file} is not valid JSON ({error})") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise VitError(f"{file} has an annotation with a missing or invalid field ({error})") from error
    if isinstance(value, dict) and not file.lower().endswith(".json"):
        value = [value]
    elif isinstance(value, dict):
        value = [{"file": path} | (cell if isinstance(cell, dict) else {"label": cell}) for path, cell in value.items()]
    if not isinstance(value, list) or not all(isinstance(record, dict) for record in value):
        raise VitError(f"{file} is not a table: it must contain one JSON object for each image")
    return value


def tabulate_records(records: Sequence[Mapping[str, object]]) -> dict[str, list[str]]:
    """Return columns of text. The fields of a nested object become columns such as `data.image`."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(records))
    for index, record in enumerate(records):
        for name, value in record.items():
            if isinstance(value, dict) and "choices" not in value:
                for key, nested_value in value.items():
                    columns[f"{name}.{key}"][index] = _format_cell(nested_value)
            else:
                columns[name][index] = _format_cell(value)
    return dict(columns)


def _format_cell(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return "" if value is None or value != value else str(value).strip()  # pandas writes NaN for an empty cell
