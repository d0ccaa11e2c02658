//! Metric definitions: the built-in packs, the user's file and the command line's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use kernscope_formats::Device;
use serde::{Deserialize, Serialize};

use super::MetricError;

const PACKS: [(&str, &str); 1] = [("nvidia.toml", include_str!("../../../../assets/metrics/nvidia.toml"))];
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Pack,
    /// A metric whose counters this run lacks is only listed as unavailable.
    File(PathBuf),
    /// Asked for just now, so a missing counter is an error.
    Typed,
}

/// Several may share a name: the first whose inputs the run has is used.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub name: String,
    /// Empty for what the hardware cannot count. The description then says why.
    #[serde(default)]
    pub formula: String,
    /// Worked out from the formula if it is empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub unit: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip)]
    pub origin: Origin,
}

impl Definition {
    /// Reads `NAME=EXPR`.
    pub fn typed(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').map(|(name, formula)| (name.trim().trim_matches('`'), formula.trim()));
        let (name, formula) = parts
            .filter(|(name, formula)| !name.is_empty() && !formula.is_empty())
            .ok_or("write NAME=EXPR, such as 'read=dram__bytes_read.sum / duration'")?;
        Ok(Self {
            name: name.into(),
            formula: formula.into(),
            group: "Yours".into(),
            origin: Origin::Typed,
            ..Self::default()
        })
    }
}

/// What a pack knows of a counter that a file names and no more.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownCounter {
    pub unit: String,
    #[serde(default)]
    pub group: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pack {
    metric: Vec<Definition>,
    counter: BTreeMap<String, KnownCounter>,
    /// Constants, by the words of a model's name.
    device: BTreeMap<String, BTreeMap<String, f64>>,
}

#[derive(Clone, Debug, Default)]
pub struct Library {
    pack: Pack,
    /// The device's name, where the trace does not give it.
    pub gpu: Option<String>,
}

/// Where the user's own metrics are kept.
pub fn user_file() -> Option<PathBuf> {
    let folder = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(env::home_dir()?.join(".config")))?.join("kernscope/metrics.toml"))
}

impl Library {
    pub fn built_in() -> Result<Self, MetricError> {
        let mut library = Self::default();
        PACKS.iter().try_for_each(|(name, text)| library.add_text(Path::new(name), text, &Origin::Pack))?;
        Ok(library)
    }

    /// The built-in packs, and the user's file if there is one.
    pub fn standard() -> Result<Self, MetricError> {
        let mut library = Self::built_in()?;
        user_file().filter(|path| path.exists()).map_or(Ok(()), |path| library.add_file(&path))?;
        Ok(library)
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), MetricError> {
        let failed = |cause: String| MetricError::Other(format!("cannot read {}: {cause}", path.display()));
        if fs::metadata(path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            return Err(failed(format!("a metric file may have up to {MAX_FILE_BYTES} bytes")));
        }
        let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
        self.add_text(path, &decode(&bytes), &Origin::File(path.to_owned()))
    }

    fn add_text(&mut self, path: &Path, text: &str, origin: &Origin) -> Result<(), MetricError> {
        let pack: Pack = toml::from_str(text)
            .map_err(|error| MetricError::Other(format!("{}: {}", path.display(), error.to_string().trim_end())))?;
        let metrics = pack.metric.into_iter().map(|metric| Definition { origin: origin.clone(), ..metric });
        // The user's come first, so that they can replace a pack's.
        let at = if *origin == Origin::Pack { self.pack.metric.len() } else { 0 };
        self.pack.metric.splice(at..at, metrics);
        self.pack.counter.extend(pack.counter);
        self.pack.device.extend(pack.device);
        Ok(())
    }

    /// Adds a typed metric, in place of any other of its name.
    pub fn add(&mut self, definition: Definition) {
        self.remove(&definition.name);
        let at = self.pack.metric.iter().take_while(|metric| metric.origin == Origin::Typed).count();
        self.pack.metric.insert(at, definition);
    }

    pub fn remove(&mut self, name: &str) {
        self.pack.metric.retain(|metric| metric.name != name);
    }

    pub fn definitions(&self) -> &[Definition] {
        &self.pack.metric
    }

    pub(super) fn counter(&self, name: &str) -> Option<&KnownCounter> {
        self.pack.counter.get(name)
    }

    /// The entry with the most words, all of which are in `model`.
    fn device(&self, model: &str) -> Option<&BTreeMap<String, f64>> {
        let words = |name: &str| name.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect::<Vec<_>>();
        let given = words(model);
        let matching = self.pack.device.iter().filter(|(name, _)| words(name).iter().all(|word| given.contains(word)));
        matching.max_by_key(|(name, _)| words(name).len()).map(|(_, constants)| constants)
    }

    /// The constants on which all GPUs agree. What a trace records outranks what a pack says of the model.
    pub(super) fn constants(&self, devices: &[Device]) -> Result<BTreeMap<String, f64>, MetricError> {
        let unknown = |name: &String| {
            let known = self.pack.device.keys().cloned().collect::<Vec<_>>().join(", ");
            MetricError::Other(format!(
                "no pack knows the GPU `{name}`: those known are {known}, and a metric file can add others"
            ))
        };
        let named = self.gpu.as_ref().map(|name| self.device(name).ok_or_else(|| unknown(name))).transpose()?;
        let of = |device: &Device| {
            let mut constants = named.or_else(|| self.device(&device.model)).cloned().unwrap_or_default();
            constants.extend(device.constants.clone());
            constants
        };
        let mut all = devices.iter().map(of).filter(|constants| !constants.is_empty());
        let mut shared = all.next().or_else(|| named.cloned()).unwrap_or_default();
        all.for_each(|other| shared.retain(|name, value| other.get(name) == Some(value)));
        Ok(shared)
    }
}

/// Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark, or else Latin-1.
fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], word: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(word).collect::<Vec<_>>())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            str::from_utf8(rest).map_or_else(|_| rest.iter().copied().map(char::from).collect(), str::to_owned)
        }
    }
}
