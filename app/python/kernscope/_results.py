"""Tables and charts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._options import Path

if TYPE_CHECKING:
    import pandas


class Table:
    """Columns in Arrow's layout, for `polars.DataFrame(table)`, `pyarrow.table(table)` or a query of DuckDB's."""

    def __init__(self, batches: _native.Batches) -> None:
        self._batches = batches

    @property
    def column_names(self) -> list[str]:
        return self._batches.columns

    def __len__(self) -> int:
        return self._batches.row_count

    def __repr__(self) -> str:
        return f"<kernscope.Table of {len(self):,} rows: {', '.join(self.column_names)}>"

    def __arrow_c_schema__(self) -> object:
        return self._batches.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._batches.stream()

    def to_pandas(self) -> pandas.DataFrame:
        """Needs pandas and pyarrow. An integer column with nulls stays exact, where pandas would make it floats."""
        import pandas
        import pyarrow  # type: ignore[import-untyped]

        nullable = {
            pyarrow.int64(): pandas.Int64Dtype(),
            pyarrow.uint64(): pandas.UInt64Dtype(),
            pyarrow.bool_(): pandas.BooleanDtype(),
        }
        frame: pandas.DataFrame = pyarrow.table(self).to_pandas(types_mapper=nullable.get)
        return frame


class Chart:
    """A picture that shows itself in a notebook."""

    def __init__(self, chart: _native.Chart) -> None:
        self._chart = chart

    def svg(self) -> str:
        return self._chart.svg()

    def save(self, path: Path) -> None:
        """Writes it as the name's ending asks: .svg, .png or .pdf."""
        self._chart.save(path)

    def __repr__(self) -> str:
        return f"<kernscope.Chart {self._chart.title!r}>"

    def _repr_svg_(self) -> str:
        return self.svg()
