//! Python's values as arguments of marks, and as values of counters.
//!
//! Only numbers, texts and short sequences of them are read. To print or convert anything else would run the
//! program's own code, and for a tensor wait for the GPU.

use kernscope_formats::{Number, Value};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use serde_json::json;

/// Enough for any shape. A longer sequence is data.
const MOST_ITEMS: usize = 64;
const MOST_LEVELS: usize = 2;

pub struct Argument {
    key: String,
    value: Owned,
}

enum Owned {
    Bool(bool),
    Number(Number),
    Text(String),
    Json(serde_json::Value),
}

impl Argument {
    pub fn all(keywords: Option<&Bound<'_, PyDict>>) -> Vec<Self> {
        let argument = |(key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            Some(Self { key: key.cast::<PyString>().ok()?.to_string_lossy().into(), value: read(&value, MOST_LEVELS) })
        };
        keywords.into_iter().flatten().filter_map(argument).collect()
    }

    /// Gives it to the thread's next task or marker.
    pub fn send(&self) {
        let send = |value: Value<'_>| kernscope_mark::next_argument(&self.key, value);
        match &self.value {
            Owned::Bool(is_true) => send(Value::Bool(*is_true)),
            Owned::Number(number) => send(Value::Number(*number)),
            Owned::Text(text) => send(Value::Text(text)),
            Owned::Json(json) => send(Value::Json(&json.to_string())),
        }
    }
}

fn read(value: &Bound<'_, PyAny>, levels: usize) -> Owned {
    if let Ok(text) = value.cast::<PyString>() {
        Owned::Text(text.to_string_lossy().into())
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Owned::Bool(flag.is_true())
    } else if value.is_none() {
        Owned::Json(serde_json::Value::Null)
    } else if let Some(items) = items(value).filter(|_| levels > 0) {
        Owned::Json(items.iter().map(|item| read(item, levels - 1).into_json()).collect())
    } else if let Some(number) = number(value) {
        Owned::Number(number)
    } else {
        let name = value.get_type().name().map(|name| name.to_string_lossy().into_owned());
        Owned::Text(format!("<{}>", name.unwrap_or_default()))
    }
}

impl Owned {
    fn into_json(self) -> serde_json::Value {
        match self {
            Self::Bool(is_true) => json!(is_true),
            Self::Number(number) => json!(number),
            Self::Text(text) => json!(text),
            Self::Json(json) => json,
        }
    }
}

fn items<'py>(value: &Bound<'py, PyAny>) -> Option<Vec<Bound<'py, PyAny>>> {
    let items: Vec<_> = match value.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().take(MOST_ITEMS + 1).collect(),
        Err(_) => value.cast::<PyList>().ok()?.iter().take(MOST_ITEMS + 1).collect(),
    };
    (items.len() <= MOST_ITEMS).then_some(items)
}

/// An integer of 64 bits stays exact. NumPy's scalars are numbers, and its arrays and PyTorch's tensors are not.
pub fn number(value: &Bound<'_, PyAny>) -> Option<Number> {
    static INTEGRAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static REAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is_a = |class: &PyOnceLock<Py<PyType>>, name| {
        class.import(value.py(), "numbers", name).and_then(|class| value.get_type().is_subclass(class)).unwrap_or(false)
    };
    let float = || value.extract().ok().map(Number::F64);
    let integer = || value.extract().map(Number::I64).or_else(|_| value.extract().map(Number::U64)).ok();

    if value.is_instance_of::<PyFloat>() {
        float()
    } else if value.is_instance_of::<PyInt>() || is_a(&INTEGRAL, "Integral") {
        integer().or_else(float)
    } else {
        is_a(&REAL, "Real").then(float).flatten()
    }
}
