//! A cubin's line table. It is DWARF, in which every function starts at 0 and one more opcode tells of inlining.

use std::path::PathBuf;

use addr2line::gimli::{self, AttributeValue, EndianSlice, LineInstruction, LineProgramHeader, LineRow, LittleEndian};
use foldhash::HashMap;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

use super::super::stacks::is_own;

/// Its first operand is the number, within the sequence, of the row that the next rows were inlined at, or 0.
const INLINED_AT: gimli::DwLne = gimli::DwLne(0x90);

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub path: PathBuf,
    /// In bytes, when it was compiled, if the compiler said.
    pub len: Option<u64>,
}

#[derive(Clone, Copy)]
struct Place {
    /// Into [`LineTable::files`].
    file: usize,
    line: u32,
}

struct Row {
    address: u64,
    /// `None` at the end of a sequence.
    place: Option<Place>,
}

#[derive(Default)]
pub struct LineTable {
    functions: HashMap<Vec<u8>, u64>,
    files: Vec<SourceFile>,
    /// In order of address.
    rows: Vec<Row>,
}

/// Gives each section addresses of its own.
fn address_of(symbol: &object::Symbol<'_, '_>) -> Option<u64> {
    Some(((symbol.section_index()?.0 as u64) << 32).wrapping_add(symbol.address()))
}

fn relocated_lines(cubin: &object::File<'_>) -> Option<Vec<u8>> {
    let section = cubin.section_by_name(".debug_line")?;
    let mut bytes = section.data().ok()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let Some(symbol) = cubin.symbol_by_index(symbol).ok().filter(|symbol| symbol.kind() == SymbolKind::Text) else {
            continue;
        };
        let word = bytes.get_mut(usize::try_from(offset).ok()?..)?.first_chunk_mut()?;
        let addend = if relocation.has_implicit_addend() { i64::from_le_bytes(*word) } else { relocation.addend() };
        *word = address_of(&symbol).unwrap_or(0).wrapping_add_signed(addend).to_le_bytes();
    }
    Some(bytes)
}

fn source_file(header: &LineProgramHeader<Bytes<'_>>, entry: &gimli::FileEntry<Bytes<'_>>) -> SourceFile {
    let text = |value| match value {
        Some(AttributeValue::String(text)) => Bytes::to_string_lossy(&text).into_owned(),
        _ => String::new(),
    };
    let path = PathBuf::from(text(entry.directory(header))).join(text(Some(entry.path_name())));
    SourceFile { path, len: Some(entry.size()).filter(|&len| len > 0) }
}

impl LineTable {
    /// `None` for code that was built without line information. Of a damaged table, what came before is kept.
    pub fn read(cubin: &object::File<'_>) -> Option<Self> {
        let bytes = relocated_lines(cubin)?;
        let mut table = Self::default();
        let mut offset = 0;
        while let Ok(program) =
            gimli::DebugLine::new(&bytes, LittleEndian).program(gimli::DebugLineOffset(offset), 8, None, None)
        {
            offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
            table.add_program(program).ok();
        }
        table.rows.sort_by_key(|row| row.address);
        let functions = cubin.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        table.functions =
            functions.filter_map(|symbol| Some((symbol.name_bytes().ok()?.into(), address_of(&symbol)?))).collect();
        Some(table)
    }

    fn add_program(&mut self, mut program: gimli::IncompleteLineProgram<Bytes<'_>>) -> gimli::Result<()> {
        let header = program.header().clone();
        let first_file = self.files.len();
        self.files.extend(header.file_names().iter().map(|entry| source_file(&header, entry)));
        let first_number = u64::from(header.version() < 5);
        let mut instructions = header.instructions();
        let mut state = LineRow::new(&header);
        let mut sequence_start = self.rows.len();
        let mut inlined_at = 0;
        while let Some(instruction) = instructions.next_instruction(&header)? {
            if let LineInstruction::UnknownExtended(INLINED_AT, mut operands) = instruction {
                inlined_at = gimli::Reader::read_uleb128(&mut operands)? as usize;
            }
            if !state.execute(instruction, &mut program)? {
                continue;
            }
            let file =
                state.file_index().checked_sub(first_number).map(|file| first_file.saturating_add(file as usize));
            let line = state.line().and_then(|line| u32::try_from(line.get()).ok());
            let place = file.filter(|&file| file < self.files.len()).zip(line).map(|(file, line)| Place { file, line });
            let caller = inlined_at.checked_sub(1).and_then(|row| self.rows[sequence_start..].get(row)?.place);
            // What was inlined from a library's header says less than the line of the user's own that called it.
            let own = place.filter(|place| is_own(&self.files[place.file].path.to_string_lossy()));
            let place = own.or(caller).or(place).filter(|_| !state.end_sequence());
            self.rows.push(Row { address: state.address(), place });
            if state.end_sequence() {
                sequence_start = self.rows.len();
                inlined_at = 0;
            }
            state.reset(&header);
        }
        Ok(())
    }

    /// `offset` is in bytes from the start of `function`, which is a symbol.
    pub fn find(&self, function: &str, offset: u64) -> Option<(&SourceFile, u32)> {
        let address = self.functions.get(function.as_bytes())?.checked_add(offset)?;
        let Place { file, line } = self.rows[..self.rows.partition_point(|row| row.address <= address)].last()?.place?;
        Some((&self.files[file], line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/fixtures/stalls.cu`, built as its first lines say.
    const CUBIN: &[u8] = include_bytes!("../../../../tests/fixtures/stalls.cubin");

    fn table(cubin: &[u8]) -> Option<LineTable> {
        LineTable::read(&object::File::parse(cubin).ok()?)
    }

    /// The offsets and lines are those that `nvdisasm --print-line-info-inline` gives.
    #[test]
    fn an_address_gets_the_innermost_line_that_is_not_a_librarys() {
        let table = table(CUBIN).unwrap();
        let line = |function, offset| table.find(function, offset).map(|(_, line)| line);
        assert_eq!([0x0, 0x50, 0x60, 0x80].map(|offset| line("_Z4leftPf", offset)), [4, 5, 6, 7].map(Some));
        assert_eq!([0x50, 0x60, 0x70].map(|offset| line("_Z5rightPf", offset)), [15, 11, 15].map(Some));
        assert_eq!(line("_Z4leftPf", 1 << 20), None);
        assert_eq!(line("absent", 0), None);
    }

    #[test]
    fn damage_gives_no_panic() {
        let mut random = fastrand::Rng::with_seed(19);
        let mut read = 0;
        for _ in 0..3000 {
            let mut cubin = CUBIN.to_vec();
            (0..30).for_each(|_| cubin[random.usize(..CUBIN.len())] = random.u8(..));
            read += table(&cubin).and_then(|table| table.find("_Z4leftPf", 0x40).map(|_| 1)).unwrap_or(0);
        }
        assert!(read > 0);
    }
}
