"""A Markdown table with a column for each subject."""

from benchmarks.table import markdown


def by_column(title: str, columns: dict[str, dict[str, str]]) -> str:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in names)
    return markdown([title, *columns], rows)
