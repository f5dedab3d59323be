from evaluation.report import Report
from evaluation.tables.cells import Table


def tables(report: Report) -> list[Table]:
    return []
