//! Stall samples. Their addresses get lines and instructions here, from the code that the collector kept.

mod disassembly;
mod lines;
mod sources;
mod turns;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{AddressId, Builder, CodeAddress, Condition};
use object::{Object, ObjectSymbol};

use self::disassembly::Disassembler;
use self::lines::LineTable;
use self::sources::Sources;
pub(super) use self::turns::Turns;
use super::demangle::demangle;
use crate::journal::layout::cubin_name;

/// Of the functions without lines, the most sampled are disassembled, all at once.
const MOST_DISASSEMBLED: usize = 16;
const TIME_TO_DISASSEMBLE: Duration = Duration::from_secs(10);
/// A function's hottest addresses get their instructions.
const MOST_INSTRUCTIONS: usize = 40;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Function {
    cubin: u64,
    symbol: String,
}

struct Sampled {
    id: AddressId,
    count: u64,
}

struct SampledFunction {
    function: Function,
    name: String,
    /// By offset.
    addresses: BTreeMap<u64, Sampled>,
}

/// The sampled functions of all processes.
#[derive(Default)]
pub(super) struct Functions {
    numbers: HashMap<Function, usize>,
    all: Vec<SampledFunction>,
    turns: u64,
}

/// A function that has no lines.
struct Bare<'a> {
    sampled: &'a SampledFunction,
    /// Its index among its cubin's symbols.
    symbol: usize,
}

impl Functions {
    fn number(&mut self, function: Function) -> usize {
        *self.numbers.entry(function).or_insert_with_key(|function| {
            let name = demangle(&function.symbol).into_owned();
            self.all.push(SampledFunction { function: function.clone(), name, addresses: BTreeMap::new() });
            self.all.len() - 1
        })
    }

    fn count(&mut self, function: usize, offset: u64, count: u64, builder: &mut Builder) -> AddressId {
        let SampledFunction { name, addresses, .. } = &mut self.all[function];
        let new = || Sampled { id: builder.code_address(&CodeAddress::new(name, offset)), count: 0 };
        let sampled = addresses.entry(offset).or_insert_with(new);
        sampled.count = sampled.count.saturating_add(count);
        sampled.id
    }

    /// `folder` is that of the journals.
    pub fn finish(self, folder: &Path, builder: &mut Builder) {
        let warnings = builder.warnings_mut();
        let is_growing = warnings.iter().any(|warning| warning.code == Condition::StillRecording.code());
        let is_explained = is_growing || warnings.iter().any(|warning| warning.code.starts_with("stall"));
        let were_wanted = builder.properties_mut().remove("wants_stalls").is_some();
        builder.warn("stalls_not_sampled", (were_wanted && self.turns == 0 && !is_explained).into(), || {
            "no turn of stall sampling ended: the first begins a quarter of a second after the first CUDA kernel. \
            For a shorter program, use --stalls=only"
                .into()
        });
        let bare = self.add_lines(folder, builder);
        // A recording that is being followed is read again and again.
        if let Some(disassembler) = (!bare.is_empty() && !is_growing).then(Disassembler::find).flatten() {
            add_instructions(&disassembler, bare, folder, builder);
        }
    }

    fn add_lines(&self, folder: &Path, builder: &mut Builder) -> Vec<Bare<'_>> {
        let mut sources = Sources::default();
        let mut bare = Vec::new();
        let by_cubin = self.all.iter().into_group_map_by(|sampled| sampled.function.cubin);
        for (cubin, functions) in by_cubin.into_iter().sorted_by_key(|&(cubin, _)| cubin) {
            let path = folder.join(cubin_name(cubin));
            let bytes = path.is_file().then(|| kernscope_formats::map_file(&path).ok()).flatten();
            let Some(cubin) = bytes.as_ref().and_then(|bytes| object::File::parse(&**bytes).ok()) else {
                builder.warn("stall_code_missing", functions.len() as u64, || {
                    "the code of sampled kernels was not kept, so their samples have only addresses".into()
                });
                continue;
            };
            let table = LineTable::read(&cubin).unwrap_or_default();
            for sampled in functions {
                if !sampled.add_lines(&table, &mut sources, builder) {
                    let symbol = cubin.symbol_by_name(&sampled.function.symbol);
                    bare.extend(symbol.map(|symbol| Bare { sampled, symbol: symbol.index().0 }));
                }
            }
        }
        sources.write(builder);
        bare
    }
}

impl SampledFunction {
    /// Returns whether it has any.
    fn add_lines(&self, table: &LineTable, sources: &mut Sources, builder: &mut Builder) -> bool {
        let mut has_lines = false;
        for (&offset, sampled) in &self.addresses {
            let Some((file, line)) = table.find(&self.function.symbol, offset) else { continue };
            let path = file.path.to_string_lossy();
            builder.revise_code_address(sampled.id, &CodeAddress::new(&self.name, offset).at(&path, Some(line)));
            sources.want(file, line);
            has_lines = true;
        }
        has_lines
    }

    fn total(&self) -> u64 {
        self.addresses.values().map(|sampled| sampled.count).fold(0, u64::saturating_add)
    }
}

fn add_instructions(disassembler: &Disassembler, mut bare: Vec<Bare<'_>>, folder: &Path, builder: &mut Builder) {
    bare.sort_by_cached_key(|bare| Reverse(bare.sampled.total()));
    bare.truncate(MOST_DISASSEMBLED);
    let deadline = Instant::now() + TIME_TO_DISASSEMBLE;
    let disassemble = |bare: &Bare<'_>| {
        disassembler.instructions(&folder.join(cubin_name(bare.sampled.function.cubin)), bare.symbol, deadline)
    };
    std::thread::scope(|scope| {
        let jobs = Vec::from_iter(bare.iter().map(|bare| (bare.sampled, scope.spawn(move || disassemble(bare)))));
        for (SampledFunction { name, addresses, .. }, job) in jobs {
            let Some(instructions) = job.join().ok().flatten() else {
                builder.warn("disassembly_failed", 1, || {
                    "nvdisasm failed or took too long, so some kernels' addresses have no instructions".into()
                });
                continue;
            };
            for (&offset, sampled) in addresses.iter().k_largest_by_key(MOST_INSTRUCTIONS, |(_, sampled)| sampled.count)
            {
                let instruction = instructions.get(&offset).map_or("", String::as_str);
                builder.revise_code_address(sampled.id, &CodeAddress::new(name, offset).with_instruction(instruction));
            }
        }
    });
}
