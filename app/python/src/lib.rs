//! `kernscope._native`, the native module of the Python package. `_native.pyi` has its types.

mod arguments;
mod columns;
mod marks;
mod nesting;
mod reading;
mod samples;
mod spans;
mod table;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::marks::{Task, counter, is_recording, marker, start, step, stop, task};
    #[pymodule_export]
    use crate::reading::{Chart, Run, answer, chart, samples, spans};
    #[pymodule_export]
    use crate::table::Batches;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::reading::note_version(module);
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
