//! Arrow's columns, each from a function of a row. What is missing is null.

use std::hash::Hash;
use std::sync::Arc;

use arrow_array::builder::StringDictionaryBuilder;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, Int64Array};
use foldhash::HashMap;

/// A column of the type `A`.
pub fn plain<A, Row, Cell>(rows: &[Row], cell: impl Fn(&Row) -> Option<Cell>) -> ArrayRef
where
    A: arrow_array::Array + FromIterator<Option<Cell>> + 'static,
{
    Arc::new(rows.iter().map(cell).collect::<A>())
}

pub fn integers<Row>(rows: &[Row], cell: impl Fn(&Row) -> Option<i64>) -> ArrayRef {
    plain::<Int64Array, _, _>(rows, cell)
}

/// Texts that repeat, each kept once. `text` is called only for the first row with each `key`. An empty text is null.
pub fn texts<Row, Key: Hash + Eq, Text: AsRef<str>>(
    rows: &[Row],
    key: impl Fn(&Row) -> Key,
    text: impl Fn(&Row) -> Option<Text>,
) -> ArrayRef {
    // Two keys may have one text, and pandas refuses a category that is listed twice.
    let mut distinct = StringDictionaryBuilder::<Int32Type>::new();
    let mut known = HashMap::default();
    let place = |row| {
        *known.entry(key(row)).or_insert_with(|| {
            let text = text(row).filter(|text| !text.as_ref().is_empty())?;
            distinct.append(text).ok()
        })
    };
    let places: Int32Array = rows.iter().map(place).collect();
    Arc::new(DictionaryArray::new(places, distinct.finish().values().clone()))
}
