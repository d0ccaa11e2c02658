//! A table in Arrow's memory layout, which other libraries take through the Arrow PyCapsule interface without a copy.

use anyhow::Result;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator};
use itertools::Itertools;
use kernscope_formats::Progress;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use rayon::prelude::*;

const BATCH_ROWS: usize = 1 << 16;

pub type Columns = Vec<(&'static str, ArrayRef)>;

/// There is at least one batch, so even a table with no rows has its columns.
#[pyclass(frozen, module = "kernscope._native")]
pub struct Batches(Vec<RecordBatch>);

impl Batches {
    /// `columns` makes a batch of some rows. Only as many rows are held at once as the threads can work on.
    pub fn new<Row: Sync>(
        rows: impl Iterator<Item = Row>,
        columns: impl Fn(&[Row]) -> Columns + Sync,
        progress: &Progress,
    ) -> Result<Self> {
        let batch = |rows: &[Row]| {
            progress.advance(rows.len() as u64)?;
            let nullable = columns(rows).into_iter().map(|(name, column)| (name, column, true));
            Ok(RecordBatch::try_from_iter_with_nullable(nullable)?)
        };
        let mut batches = Vec::new();
        for wave in &rows.chunks(BATCH_ROWS * rayon::current_num_threads()) {
            batches.extend(Vec::from_iter(wave).par_chunks(BATCH_ROWS).map(batch).collect::<Result<Vec<_>>>()?);
        }
        if batches.is_empty() {
            batches.push(batch(&[])?);
        }
        Ok(Self(batches))
    }
}

#[pymethods]
impl Batches {
    #[getter]
    fn row_count(&self) -> usize {
        self.0.iter().map(RecordBatch::num_rows).sum()
    }

    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0[0].schema_ref().fields().iter().map(|field| field.name().as_str()).collect()
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&**self.0[0].schema_ref());
        PyCapsule::new_with_value(
            py,
            schema.map_err(|error| PyValueError::new_err(error.to_string()))?,
            c"arrow_schema",
        )
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let reader = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), self.0[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
    }
}
