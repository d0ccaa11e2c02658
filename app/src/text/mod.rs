//! Text for people and scripts: quantities, names and tables.

pub mod names;
pub mod quantity;
pub mod table;
