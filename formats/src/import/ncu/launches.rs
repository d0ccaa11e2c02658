//! Gathers each launch's metrics, which may lie in many rows, and then lays the launches end to end.

use foldhash::HashMap;

use super::metric::{self, Role};
use crate::import::gpus::Gpus;
use crate::import::pass::{NO_DURATION, NO_START};
use crate::import::source::Source;
use crate::import::text::{Cell, Decimal, Unit, quoted};
use crate::*;

/// A summary's few rows stand for many launches, each of which gets every value.
const MAX_REPEATED_VALUES: u64 = 1 << 22;

struct Launch {
    place: String,
    name: StrId,
    device: DeviceId,
    track: TrackId,
    shape: Shape,
    duration: Option<Nanos>,
    repeats: u64,
    values: Vec<(CounterId, Number)>,
    args: Args,
}

struct Metric {
    counter: CounterId,
    role: Role,
}

/// What a file says of a launch besides its metrics.
pub(super) struct Identity<'a> {
    /// Where it is in the file, for messages.
    pub place: String,
    pub name: &'a str,
    pub gpu: &'a str,
    pub stream: &'a str,
    pub capability: &'a str,
    pub grid: Option<[u64; 3]>,
    pub block: Option<[u32; 3]>,
    /// How many launches it stands for.
    pub repeats: u64,
}

#[derive(Default)]
pub(super) struct Launches {
    gpus: Gpus,
    launches: Vec<Launch>,
    metrics: HashMap<(DeviceId, String), Metric>,
}

impl Launches {
    pub fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    /// Returns its position.
    pub fn add(&mut self, identity: Identity<'_>, builder: &mut Builder) -> usize {
        let device = self.gpus.device(builder, identity.gpu);
        let described = builder.device_mut(device);
        if described.vendor.is_empty() {
            described.vendor = "NVIDIA".into();
            described.properties.extend(capability(identity.capability));
        }
        self.launches.push(Launch {
            place: identity.place,
            name: builder.intern(identity.name),
            device,
            track: self.gpus.stream(builder, identity.gpu, identity.stream),
            shape: Shape { grid: identity.grid, block: identity.block, ..Shape::default() },
            duration: None,
            repeats: identity.repeats,
            values: Vec::new(),
            args: Args::default(),
        });
        self.launches.len() - 1
    }

    pub fn annotate(&mut self, launch: usize, key: &str, value: Value<'_>, builder: &mut Builder) {
        self.launches[launch].args.push(builder.intern(key), value);
    }

    /// Keeps a rule's advice as an argument.
    pub fn advise(&mut self, launch: usize, rule: &str, advice: &str, builder: &mut Builder) {
        if !advice.is_empty() {
            self.annotate(launch, &format!("advice/{rule}"), advice.into(), builder);
        }
    }

    /// Keeps a number as a value, and text as an argument.
    pub fn record(
        &mut self,
        launch: usize,
        (section, name): (&str, &str),
        unit: &Unit,
        (cell, text): (Cell<'_>, &str),
        builder: &mut Builder,
    ) {
        let launch = &mut self.launches[launch];
        let number = match cell {
            Cell::Empty | Cell::Missing => return,
            // A metric with instances lists them in brackets after its value.
            Cell::Number(number, rest) if rest.is_empty() || rest.starts_with(['(', '{', '%']) => {
                Some(unit.to_base(number))
            }
            Cell::Number(..) | Cell::Text => None,
        };
        if let Some(attribute) = metric::device_attribute(name) {
            let value = number.map(|number| number.to_number().to_f64());
            return metric::describe_device(builder.device_mut(launch.device), attribute, text, value);
        }
        let full_name = metric::full_name(section, name);
        let Some(number) = number else {
            launch.args.push(builder.intern(&full_name), text);
            return;
        };
        let metric = self.metrics.entry((launch.device, full_name)).or_insert_with(|| {
            let mut counter = metric::counter(section, name, unit);
            counter.device = Some(launch.device);
            Metric { counter: builder.counter(counter), role: Role::of(name) }
        });
        if !builder.counter_mut(metric.counter).unit.eq_ignore_ascii_case(&unit.base) {
            return builder.warn("unit_changed", 1, || {
                format!("values in another unit were left out, first {} from {}", quoted(name), launch.place)
            });
        }
        launch.values.push((metric.counter, number.to_number()));
        launch.learn(metric.role, number, unit, builder);
    }

    pub fn write(self, source: &Source<'_>, builder: &mut Builder) -> Result<()> {
        self.check_repeats(source)?;
        let mut time: Nanos = 0;
        for mut launch in self.launches {
            source.progress.advance(0)?;
            launch.warn(builder);
            // Sections overlap, so one raw metric can be listed twice.
            launch.values.sort_by_key(|&(counter, _)| counter);
            launch.values.dedup_by_key(|&mut (counter, _)| counter);
            let status = if launch.duration.is_some() { Status::NoStart } else { Status::Unfinished };
            let label =
                builder.label(Label::new(launch.name, Kind::Kernel).with_shape(launch.shape).with_status(status));
            for _ in 0..launch.repeats.max(1) {
                let range = TimeRange::new(time, time.saturating_add(launch.duration.unwrap_or(0)));
                let span = builder.span(launch.track, label, range, &launch.args);
                launch.values.iter().for_each(|&(counter, value)| builder.span_value(counter, span, value));
                // Distinct starts keep the order of launches that have no duration.
                time = range.end.max(range.start + 1);
            }
        }
        Ok(())
    }

    fn check_repeats(&self, source: &Source<'_>) -> Result<()> {
        let mut total: u64 = 0;
        for launch in self.launches.iter().filter(|launch| launch.repeats > 1) {
            let weight = 1 + launch.values.len() + launch.args.as_ref().len() / size_of::<Number>();
            total = total.saturating_add(launch.repeats.saturating_mul(weight as u64));
            if total > MAX_REPEATED_VALUES {
                let cause = format!("the summary stands for more than the limit of {MAX_REPEATED_VALUES} values");
                return Err(Error::invalid(source.path, &launch.place, cause));
            }
        }
        Ok(())
    }
}

impl Launch {
    fn learn(&mut self, role: Role, number: Decimal, unit: &Unit, builder: &mut Builder) {
        let whole = number.to_nanos().filter(|&whole| whole >= 0);
        let small = whole.and_then(|whole| u32::try_from(whole).ok());
        match (role, small) {
            (Role::Duration, _) if unit.base == "ns" => self.duration = whole,
            (Role::Registers, _) => self.shape.registers = small,
            (Role::SharedBytes, Some(bytes)) => {
                self.shape.shared_bytes = Some(bytes.saturating_add(self.shape.shared_bytes.unwrap_or(0)));
            }
            (Role::Cores, Some(cores)) => {
                builder.device_mut(self.device).constants.entry("cores".into()).or_insert(cores.into());
            }
            _ => {}
        }
    }

    fn warn(&self, builder: &mut Builder) {
        let place = &self.place;
        let count = self.repeats.max(1);
        builder.warn(NO_START, count, || {
            "Nsight Compute gives no start times, so its launches are laid end to end; open it beside a timeline \
             to place them"
                .into()
        });
        if self.duration.is_none() {
            builder.warn(NO_DURATION, count, || {
                format!(
                    "launches have no duration, first at {place}; collect gpu__time_duration.sum. \
                     If others have one, reports leave these launches' values out"
                )
            });
        }
        if count > 1 {
            builder.warn("launches_averaged", count, || {
                format!("a summary gives every launch its kernel's average, without the spread, first at {place}")
            });
        }
    }
}

/// A spreadsheet makes `9` or `9,0` of `9.0`.
fn capability(text: &str) -> Option<(String, String)> {
    let (major, minor) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    Some(("compute_capability".into(), format!("{}.{}", major.parse::<u8>().ok()?, minor.get(..1)?)))
}
