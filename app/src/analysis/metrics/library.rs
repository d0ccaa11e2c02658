//! Metric definitions: the built-in packs, the vendors' files, the user's files and the command line's.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::mem::decode_latin1;
use encoding_rs::{Encoding, UTF_8};
use kernscope_formats::Vendor;
use kernscope_formats::vendor::intel::PLATFORMS;
use kernscope_formats::vendor::mali::{Product, built_in_products};
use serde::{Deserialize, Serialize};

use super::MetricError;
use super::foreign::Foreign;
use super::pack::{Model, Pack};
use super::parse::Term;
use crate::analysis::{Cache, Vocabulary};

/// A run that shows no vendor gets the first.
const PACKS: [(Vendor, &str); 4] = [
    (Vendor::Nvidia, include_str!("../../../../assets/metrics/nvidia.toml")),
    (Vendor::Intel, include_str!("../../../../assets/metrics/intel.toml")),
    (Vendor::Arm, include_str!("../../../../assets/metrics/mali.toml")),
    (Vendor::Amd, include_str!("../../../../assets/metrics/amd.toml")),
];
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Pack,
    /// A metric whose counters this run lacks is only listed as unavailable.
    File(PathBuf),
    /// Asked for just now, so a missing counter is an error.
    Typed,
    /// From a vendor's own file.
    Vendor,
}

impl Origin {
    pub fn is_users(&self) -> bool {
        matches!(self, Self::File(_) | Self::Typed)
    }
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
    /// It holds only for GPUs that have all words of one of these; if there are none, for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_on: Vec<String>,
    #[serde(skip)]
    pub origin: Origin,
    /// What to compute, where the formula is in a vendor's language.
    #[serde(skip)]
    pub terms: Option<Arc<[Term]>>,
}

impl Definition {
    /// With the unit and the wording of `other`, where it has none.
    pub(super) fn completed_by(mut self, other: &Self) -> Self {
        let texts = [
            (&mut self.unit, &other.unit),
            (&mut self.group, &other.group),
            (&mut self.description, &other.description),
        ];
        texts.into_iter().filter(|(own, _)| own.is_empty()).for_each(|(own, other)| own.clone_from(other));
        self
    }

    pub(super) fn impossible(self, reason: &str) -> Self {
        Self { formula: String::new(), terms: None, description: reason.into(), ..self }
    }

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

#[derive(Clone, Debug, Default)]
pub struct Library {
    users: Pack,
    packs: Arc<Vec<(Vendor, Pack)>>,
    foreign: Arc<Foreign>,
    /// The device's name, where the trace does not give it.
    pub gpu: Option<String>,
    pub vocabulary: Vocabulary,
    /// Where the results of large runs are kept between processes.
    pub cache: Option<Cache>,
}

/// Where the user's own metrics are kept.
pub fn user_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("kernscope").join("metrics.toml"))
}

impl Library {
    pub fn built_in() -> Result<Self, MetricError> {
        let parse = |&(vendor, text): &(Vendor, &str)| Ok((vendor, Pack::parse(Path::new(vendor.name()), text)?));
        let packs: Vec<_> = PACKS.iter().map(parse).collect::<Result<_, _>>()?;
        let mut library = Self { packs: packs.into(), ..Self::default() };
        for platform in &PLATFORMS {
            let family = format!("{} {}", platform.family, platform.chipset);
            [platform.name, platform.chipset].iter().for_each(|name| library.add_model(Vendor::Intel, name, &family));
        }
        built_in_products().for_each(|product| library.add_product(&product));
        Ok(library)
    }

    fn add_model(&mut self, vendor: Vendor, name: &str, family: &str) {
        for (_, pack) in Arc::make_mut(&mut self.packs).iter_mut().filter(|(own, _)| *own == vendor) {
            pack.device.entry(name.into()).or_insert_with(|| Model { family: family.into(), ..Model::default() });
        }
    }

    /// `G77` is name enough, but `G1` is not.
    fn add_product(&mut self, Product { name, layout, .. }: &Product) {
        match name.split_once(' ') {
            Some((brand, _)) => self.add_model(Vendor::Arm, &format!("{brand} {layout}"), layout),
            None => self.add_model(Vendor::Arm, name.rsplit('-').next().unwrap_or(name), layout),
        }
    }

    /// Reads the vendors' definition files in these folders.
    pub fn set_definitions(&mut self, places: &[PathBuf]) -> Result<(), MetricError> {
        let foreign = Foreign::load(places)?;
        foreign.files.mali.products().for_each(|product| self.add_product(&product));
        self.foreign = foreign.into();
        Ok(())
    }

    /// The built-in packs, and the user's own metrics and vocabulary.
    pub fn standard() -> Result<Self, MetricError> {
        let mut library = Self::built_in()?;
        library.vocabulary = Vocabulary::standard().map_err(|error| MetricError::Other(error.to_string()))?;
        user_file().filter(|path| path.exists()).map_or(Ok(()), |path| library.add_file(&path))?;
        Ok(library)
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), MetricError> {
        let failed = |cause: String| MetricError::Other(format!("cannot read {}: {cause}", path.display()));
        if fs::metadata(path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            return Err(failed(format!("a metric file may have up to {MAX_FILE_BYTES} bytes")));
        }
        let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
        let pack = Pack::parse(path, &decode(&bytes))?;
        let metrics = pack.metric.into_iter().map(|metric| Definition { origin: Origin::File(path.into()), ..metric });
        // A later file can replace an earlier one's.
        self.users.metric.splice(0..0, metrics);
        self.users.headlines.splice(0..0, pack.headlines);
        self.users.clocks.extend(pack.clocks);
        self.users.delayed.extend(pack.delayed);
        self.users.counter.extend(pack.counter);
        self.users.constant.extend(pack.constant);
        self.users.device.extend(pack.device);
        Ok(())
    }

    /// Adds a typed metric, in place of any other of its name.
    pub fn add(&mut self, definition: Definition) {
        self.remove(&definition.name);
        let at = self.users.metric.iter().take_while(|metric| metric.origin == Origin::Typed).count();
        self.users.metric.insert(at, definition);
    }

    pub fn remove(&mut self, name: &str) {
        self.users.metric.retain(|metric| metric.name != name);
    }

    /// The user's own.
    pub fn definitions(&self) -> &[Definition] {
        &self.users.metric
    }

    pub(super) fn users(&self) -> &Pack {
        &self.users
    }

    pub(super) fn packs(&self) -> &[(Vendor, Pack)] {
        &self.packs
    }

    pub(super) fn foreign(&self) -> &Foreign {
        &self.foreign
    }

    fn all_packs(&self) -> impl Iterator<Item = (Option<Vendor>, &Pack)> {
        self.packs.iter().map(|(vendor, pack)| (Some(*vendor), pack)).chain([(None, &self.users)])
    }

    /// The entry that best fits `name`, and whose pack has it.
    pub(super) fn model(&self, name: &str) -> Option<(Option<Vendor>, &Model)> {
        let found = self.all_packs().filter_map(|(vendor, pack)| Some((vendor, pack.model(name)?)));
        found.max_by_key(|(_, (words, _))| *words).map(|(vendor, (_, model))| (vendor, model))
    }

    pub(super) fn model_names(&self) -> Vec<&str> {
        let is_code = |name: &&str| PLATFORMS.iter().any(|platform| platform.chipset == *name);
        self.all_packs()
            .flat_map(|(_, pack)| pack.device.keys())
            .map(String::as_str)
            .filter(|name| !is_code(name))
            .collect()
    }
}

/// Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark, or else Latin-1.
fn decode(bytes: &[u8]) -> String {
    let (encoding, mark_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[mark_len..];
    let text = if encoding == UTF_8 {
        str::from_utf8(bytes).map_or_else(|_| decode_latin1(bytes), Into::into)
    } else {
        // A line end that another tool added is half of a UTF-16 unit.
        encoding.decode_without_bom_handling(&bytes[..bytes.len() / 2 * 2]).0
    };
    text.into_owned()
}
