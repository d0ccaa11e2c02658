//! Chooses counters that one pass can sample. This needs no GPU.
//!
//! A chip offers many a counter under several spellings, such as `SM_B.TriageCompute.NAME`, which are wired
//! differently. Users give the plain name, and the planner looks for spellings that fit together.

#![allow(unsafe_code)]

use std::ffi::CString;

use kernscope_formats::Meaning;

use super::cupti::*;
use crate::sampler::Offer;

const PM_SAMPLING: u32 = 1;
/// The search for spellings stops after this many tries, of about 15 ms each.
const TRIES: u32 = 100;

/// In order of worth. The first of each line that still fits is taken.
const DEFAULTS: [&[&str]; 13] = [
    &["sm__cycles_elapsed.sum"],
    &["sm__cycles_active.sum"],
    &["dram__bytes_read.sum"],
    &["dram__bytes_write.sum"],
    &["l1tex__t_sectors_lookup_hit.sum"],
    &["l1tex__t_sectors_lookup_miss.sum"],
    &["sm__warps_active_realtime.sum"],
    &["sm__inst_executed.sum", "sm__inst_executed_realtime.sum"],
    &["sm__pipe_tensor_cycles_active_realtime.sum"],
    &["lts__t_requests.sum"],
    &["lts__t_sectors.sum"],
    &["pcie__read_bytes.sum"],
    &["pcie__write_bytes.sum"],
];

/// CUPTI's model of one chip.
pub struct Host {
    cupti: Cupti,
    pub object: Object,
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the object is live until here.
        unsafe { self.cupti.call(HostDeinitialize { host: self.object }) }.ok();
    }
}

/// Names as CUPTI takes them.
pub struct Names {
    owned: Vec<CString>,
    pub pointers: Vec<Text>,
}

// SAFETY: the pointers point into `owned`, which is never changed.
unsafe impl Send for Names {}

impl Names {
    pub fn copy(&self) -> Self {
        Self::of(self.owned.clone())
    }

    fn of(owned: Vec<CString>) -> Self {
        Self { pointers: owned.iter().map(|name| name.as_ptr()).collect(), owned }
    }

    fn new(names: &[String]) -> Self {
        Self::of(names.iter().map(|name| CString::new(name.as_str()).unwrap_or_default()).collect())
    }
}

pub struct Plan {
    pub host: Host,
    pub names: Names,
    pub config: Vec<u8>,
    pub offers: Vec<Offer>,
}

pub struct Planner {
    pub cupti: Cupti,
    pub chip: String,
    availability: Vec<u8>,
    /// Each base metric, with its type: counter, ratio or throughput.
    metrics: Vec<(String, u32)>,
}

/// `SM_B.TriageCompute.l1tex__t_sectors` is `l1tex__t_sectors`.
fn plain(name: &str) -> &str {
    let unit = name.find("__").unwrap_or(0);
    &name[name[..unit].rfind('.').map_or(0, |dot| dot + 1)..]
}

impl Planner {
    pub fn for_chip(cupti: Cupti, chip: &str) -> Result<Self, Failure> {
        // SAFETY: there are no parameters. With no driver it fails, but has by then loaded what planning needs.
        unsafe { cupti.call(Initialize {}) }.ok();
        let unknown =
            |_| Failure::Plan(format!("CUPTI cannot sample a chip named `{chip}`: try one such as GH100 or AD102"));
        Self::new(cupti, chip.to_uppercase(), Vec::new()).map_err(unknown)
    }

    pub fn for_device(cupti: Cupti, device: usize) -> Result<Self, Failure> {
        // SAFETY: the image has the length that CUPTI asked for.
        unsafe {
            cupti.call(Initialize {})?;
            let chip = text(cupti.call(ChipName { device, ..Default::default() })?.name);
            let mut image = vec![0; cupti.call(Availability { device, ..Default::default() })?.len];
            cupti.call(Availability { device, len: image.len(), image: image.as_mut_ptr() })?;
            Self::new(cupti, chip, image)
        }
    }

    fn new(cupti: Cupti, chip: String, availability: Vec<u8>) -> Result<Self, Failure> {
        let mut planner = Self { cupti, chip, availability, metrics: Vec::new() };
        let host = planner.host()?;
        for metric_type in 0..3 {
            // SAFETY: CUPTI gives `count` C strings, which live as long as the host.
            unsafe {
                let found = cupti.call(BaseMetrics { host: host.object, metric_type, ..Default::default() })?;
                planner.metrics.extend((0..found.count).map(|index| (text(*found.names.add(index)), metric_type)));
            }
        }
        // Plain spellings first: they are the ones that Nsight Compute reads.
        planner.metrics.sort_by(|(a, _), (b, _)| (plain(a), a.len()).cmp(&(plain(b), b.len())));
        Ok(planner)
    }

    fn host(&self) -> Result<Host, Failure> {
        let chip = CString::new(self.chip.as_str()).unwrap_or_default();
        let availability = if self.availability.is_empty() { std::ptr::null() } else { self.availability.as_ptr() };
        let params = HostInitialize { profiler: PM_SAMPLING, chip: chip.as_ptr(), availability, ..Default::default() };
        // SAFETY: both pointers outlive the call.
        Ok(Host { cupti: self.cupti, object: unsafe { self.cupti.call(params) }?.host })
    }

    /// Every counter, under the name that sums it over the whole GPU.
    pub fn offers(&self) -> Result<Vec<Offer>, Failure> {
        let host = self.host()?;
        let suffixes = [".sum", ".pct", ".avg.pct_of_peak_sustained_elapsed"];
        let names = self.metrics.iter().map(|(name, metric_type)| format!("{name}{}", suffixes[*metric_type as usize]));
        let mut offers: Vec<Offer> = names.map(|name| self.describe(&host, &name)).collect();
        offers.dedup_by(|later, first| later.name == first.name);
        Ok(offers)
    }

    fn describe(&self, host: &Host, spelling: &str) -> Offer {
        let name = plain(spelling);
        let (base, rollup) = name.split_once('.').unwrap_or((name, ""));
        let known = self.metrics.iter().find(|(metric, _)| plain(metric) == base).map_or(base, |(metric, _)| metric);
        let known = CString::new(known).unwrap_or_default();
        // SAFETY: the name outlives the call, and the answers are C strings.
        let [description, hardware, dimension] = unsafe {
            let found =
                self.cupti.call(MetricProperties { host: host.object, name: known.as_ptr(), ..Default::default() });
            found
                .map(|found| [found.description, found.hardware, found.dimension].map(|answer| text(answer)))
                .unwrap_or_default()
        };
        let is_count = matches!(rollup, "sum" | "avg");
        let unit = match dimension.as_str() {
            _ if rollup.contains("pct") => "%",
            _ if !is_count => "",
            "byte" => "B",
            "nanosecond" => "ns",
            "instruction" => "inst",
            "gpc_cyclewarp" => "warp*cycle",
            dimension => ["cycle", "sector", "request", "warp", "thread"]
                .into_iter()
                .find(|unit| dimension.ends_with(unit))
                .unwrap_or(""),
        };
        let description = description.replace("# of", "Number of");
        Offer::new(
            name,
            &hardware.to_uppercase(),
            unit,
            if is_count { Meaning::Count } else { Meaning::Mean },
            &description,
        )
    }

    pub fn knows(&self, name: &str) -> bool {
        !self.spellings(name).is_empty()
    }

    /// Every spelling of `name` that the chip has.
    fn spellings(&self, name: &str) -> Vec<String> {
        let (base, rollup) = plain(name).split_once('.').unwrap_or((plain(name), "sum"));
        let all = self
            .metrics
            .iter()
            .filter(|(metric, _)| plain(metric) == base)
            .map(|(metric, _)| format!("{metric}.{rollup}"));
        all.filter(|spelling| plain(name) == name || spelling.starts_with(name)).collect()
    }

    /// The plan for exactly these spellings, if they fit one pass.
    fn configure(&self, spellings: &[String]) -> Result<Option<Plan>, Failure> {
        let host = self.host()?;
        let names = Names::new(spellings);
        // SAFETY: the names outlive the calls, and the image has the length that CUPTI asked for.
        unsafe {
            self.cupti.call(AddMetrics {
                host: host.object,
                names: names.pointers.as_ptr(),
                count: names.pointers.len(),
            })?;
            let mut config = vec![0; self.cupti.call(ConfigSize { host: host.object, len: 0 })?.len];
            let len = config.len();
            let image = config.as_mut_ptr();
            self.cupti.call(Config { host: host.object, len, image })?;
            let passes = self.cupti.call(Passes { len, image, passes: 0 })?.passes;
            Ok((passes == 1).then(|| Plan { host, names, config, offers: Vec::new() }))
        }
    }

    fn fits(&self, spellings: &[String]) -> bool {
        self.configure(spellings).is_ok_and(|plan| plan.is_some())
    }

    /// Extends `chosen` with one spelling from each of `wanted`, going back on earlier choices where needed.
    fn search(&self, wanted: &[Vec<String>], chosen: &mut Vec<String>, tries: &mut u32) -> bool {
        let Some((spellings, rest)) = wanted.split_first() else { return true };
        spellings.iter().any(|spelling| {
            chosen.push(spelling.clone());
            *tries = tries.saturating_sub(1);
            let found = *tries > 0 && self.fits(chosen) && self.search(rest, chosen, tries);
            if !found {
                chosen.pop();
            }
            found
        })
    }

    /// Takes whatever still fits, in order. Returns that, and the indexes of what does not.
    fn fill(&self, wanted: &[Vec<String>]) -> (Vec<String>, Vec<usize>) {
        let mut chosen = Vec::new();
        let left_out =
            (0..wanted.len()).filter(|&at| !self.search(&wanted[at..=at], &mut chosen, &mut { TRIES })).collect();
        (chosen, left_out)
    }

    /// Plans the `requested` counters, all or none, or else as much of the default set as fits.
    pub fn plan(&self, requested: Option<&[String]>) -> Result<Plan, Failure> {
        let chosen = match requested {
            Some(names) => self.choose(names)?,
            None => {
                let wanted = DEFAULTS.map(|names| names.iter().flat_map(|name| self.spellings(name)).collect());
                let (chosen, _) = self.fill(&wanted);
                chosen
            }
        };
        let none = || Failure::Call {
            function: AddMetrics::FUNCTION,
            answer: "that no default counter can be sampled".into(),
        };
        let plan = self.configure(&chosen)?.ok_or_else(none)?;
        Ok(Plan { offers: chosen.iter().map(|name| self.describe(&plan.host, name)).collect(), ..plan })
    }

    fn choose(&self, names: &[String]) -> Result<Vec<String>, Failure> {
        let mut asked = Vec::new();
        let mut wanted = Vec::new();
        for name in names {
            let spellings = self.spellings(name);
            if spellings.iter().all(|spelling| self.configure(std::slice::from_ref(spelling)).is_err()) {
                let nearest = self
                    .metrics
                    .iter()
                    .map(|(metric, _)| plain(metric))
                    .min_by_key(|metric| strsim::levenshtein(metric, name));
                let hint = nearest.map(|metric| format!(" The nearest is `{metric}`.")).unwrap_or_default();
                return Err(Failure::Plan(format!(
                    "{} has no counter `{name}`.{hint} `kernscope counters` lists them",
                    self.chip
                )));
            }
            if !wanted.contains(&spellings) {
                asked.push(name.as_str());
                wanted.push(spellings);
            }
        }
        let mut chosen = Vec::new();
        if self.search(&wanted, &mut chosen, &mut (TRIES + wanted.len() as u32)) {
            return Ok(chosen);
        }
        let (_, left_out) = self.fill(&wanted);
        let drop: Vec<&str> = left_out.into_iter().map(|at| asked[at]).collect();
        Err(Failure::Plan(format!(
            "these counters need several passes on {}, and sampling has one: drop {}",
            self.chip,
            drop.join(", ")
        )))
    }
}
