//! The binaries of a run. Each file is read once, however many processes had it.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use foldhash::HashMap;
use kernscope_formats::Builder;

use super::ownership::{is_in_conda, is_own};
use super::symbols::{Place, Symbols, Unusable};
use super::torch::Part;

/// They lie between a call and the collector.
const DRIVERS: [&str; 7] =
    ["libkernscope_collector.", "libcupti.", "libcuda.", "libcudart.", "libOpenCL", "libvulkan.", "libVkLayer_"];
const INTERPRETERS: [&str; 2] = ["python3", "libpython3"];
/// They start every process and thread.
const C_LIBRARIES: [&str; 4] = ["libc.", "libc-", "libpthread", "ld-"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BinaryKey {
    pub path: String,
    pub build_id: String,
}

/// What is known of one address.
#[derive(Clone, Default)]
pub struct Named {
    /// The outermost first.
    pub places: Vec<Place>,
    pub torch_part: Option<Part>,
}

pub struct Binary {
    key: BinaryKey,
    is_installed: bool,
    symbols: OnceCell<Option<Symbols>>,
    named: RefCell<HashMap<u64, Named>>,
}

impl Binary {
    pub fn new(key: BinaryKey) -> Self {
        let is_installed = !is_own(&key.path) || is_in_conda(Path::new(&key.path));
        Self { key, is_installed, symbols: OnceCell::new(), named: RefCell::default() }
    }

    pub fn file_name(&self) -> &str {
        self.key.path.rsplit('/').next().unwrap_or_default()
    }

    fn is_one_of(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.file_name().starts_with(prefix))
    }

    pub fn is_driver(&self) -> bool {
        self.is_one_of(&DRIVERS)
    }

    pub fn is_interpreter(&self) -> bool {
        self.is_one_of(&INTERPRETERS) || self.file_name() == "python"
    }

    pub fn is_c_library(&self) -> bool {
        self.is_one_of(&C_LIBRARIES)
    }

    pub fn is_own(&self) -> bool {
        !self.is_installed && !self.is_interpreter() && !self.is_c_library()
    }

    pub fn name(&self, address: u64, builder: &mut Builder) -> Named {
        let Some(symbols) = self.symbols.get_or_init(|| self.open(builder)) else {
            return Named { places: vec![Place::default()], torch_part: None };
        };
        let look_up = || {
            let places = symbols.places(address);
            let torch_part = places.first().and_then(|place| Part::of(&place.function, || symbols.operators()));
            Named { places, torch_part }
        };
        self.named.borrow_mut().entry(address).or_insert_with(look_up).clone()
    }

    fn open(&self, builder: &mut Builder) -> Option<Symbols> {
        let name = self.file_name();
        match Symbols::open(Path::new(&self.key.path), &self.key.build_id) {
            Ok(symbols) => {
                // Most installed libraries are stripped, and there is nothing for the user to do about that.
                builder.warn("symbols_stripped", (symbols.is_stripped() && self.is_own()).into(), || {
                    format!("binaries such as {name} are stripped, so their frames lack names: build them with -g")
                });
                Some(symbols)
            }
            Err(unusable) => {
                let (code, cause) = match unusable {
                    Unusable::Unreadable => ("symbols_unreadable", "were removed or cannot be read"),
                    Unusable::Replaced => ("symbols_replaced", "were rebuilt after they were loaded"),
                };
                builder.warn(code, 1, || format!("binaries such as {name} {cause}, so their frames lack names"));
                None
            }
        }
    }
}
