"""The one reader of the tables that users bring; see docs/reference/suites.md."""

from evals.tables.header import column_name
from evals.tables.lists import split_cell
from evals.tables.read import read_table
from evals.tables.table import Table, label_key

__all__ = ["Table", "column_name", "label_key", "read_table", "split_cell"]
