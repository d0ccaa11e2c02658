//! Finds the sections of a mapped trace and checks them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use memmap2::Mmap;
use rayon::prelude::*;

use super::{ALIGNMENT, Entry, FORMAT_VERSION, Header, MAGIC, Tag, checksum};
use crate::{Error, Result};

pub(crate) struct Container {
    /// Ahead of the mapping, so that it is dropped first.
    #[cfg(unix)]
    guard: std::sync::OnceLock<Option<super::guard::Guard>>,
    map: Mmap,
    header: Header,
    path: PathBuf,
    entries: Vec<Entry>,
}

impl Entry {
    fn bytes(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.len) as usize
    }
}

impl Container {
    /// Checks the header, the table and each section's bounds, but reads no section.
    pub fn open(map: Mmap, path: &Path) -> Result<Self> {
        let invalid = |place: &str, cause: String| Err(Error::invalid(path, place, cause));
        if !MAGIC.starts_with(&map[..map.len().min(MAGIC.len())]) {
            return Err(Error::unsupported(path, "this is not a kernscope trace"));
        }
        let Some(header) = map.get(..size_of::<Header>()).map(bytemuck::pod_read_unaligned::<Header>) else {
            return invalid("header", format!("the file is cut off after {} bytes", map.len()));
        };
        if header.checksum != header.own_checksum() {
            return invalid("header", "the checksum does not match: the file is damaged".into());
        }
        if header.version > FORMAT_VERSION {
            let advice = format!(
                "this trace has format version {}, and this kernscope reads up to {FORMAT_VERSION}: upgrade it",
                header.version
            );
            return Err(Error::unsupported(path, advice));
        }
        if header.file_len != map.len() as u64 {
            let fault = if header.file_len > map.len() as u64 { "is cut off" } else { "has bytes added" };
            return invalid(&format!("byte {}", map.len()), format!("the file {fault}: it had {}", header.file_len));
        }
        let table = map.get(header.table_offset as usize..).unwrap_or_default();
        if table.len() != header.section_count as usize * size_of::<Entry>() || checksum(table) != header.table_checksum
        {
            return invalid("section table", "the checksum does not match: the file is damaged".into());
        }
        let entries: Vec<Entry> = table.chunks_exact(size_of::<Entry>()).map(bytemuck::pod_read_unaligned).collect();
        let mut free = size_of::<Header>() as u64;
        for entry in &entries {
            match entry.offset.checked_add(entry.len) {
                Some(end) if entry.offset >= free && entry.offset % ALIGNMENT == 0 && end <= header.table_offset => {
                    free = end;
                }
                _ => return invalid(&entry.tag.to_string(), "it lies outside its place in the file".into()),
            }
        }
        Ok(Self {
            #[cfg(unix)]
            guard: std::sync::OnceLock::new(),
            map,
            header,
            path: path.to_owned(),
            entries,
        })
    }

    /// Whether both ends of the file are as they were. The table is last, so any shortening loses some of it.
    pub fn is_unchanged(&self) -> bool {
        #[cfg(unix)]
        self.guard.get_or_init(|| super::guard::Guard::new(&self.map));
        self.map.starts_with(bytemuck::bytes_of(&self.header)) && self.checksum() == self.header.table_checksum
    }

    /// Of the table as it is now, which has those of the sections.
    pub fn checksum(&self) -> u64 {
        checksum(&self.map[self.header.table_offset as usize..])
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn len(&self) -> usize {
        self.map.len()
    }

    fn entry(&self, tag: Tag) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag && entry.segment == 0)
    }

    /// Where a section's bytes are, for [`Container::items`].
    pub fn locate(&self, tag: Tag) -> Range<usize> {
        self.entry(tag).map_or(0..0, Entry::bytes)
    }

    #[inline(always)]
    pub fn items<T: Pod>(&self, bytes: &Range<usize>) -> &[T] {
        bytemuck::try_cast_slice(&self.map[bytes.clone()]).unwrap_or_default()
    }

    pub fn damaged(&self, tag: Tag, cause: impl Into<String>) -> Error {
        Error::invalid(&self.path, format!("{tag} at byte {}", self.locate(tag).start), cause)
    }

    pub fn verify_section(&self, tag: Tag) -> Result<()> {
        self.entry(tag).map_or(Ok(()), |entry| self.verify_entry(entry))
    }

    fn verify_entry(&self, entry: &Entry) -> Result<()> {
        if checksum(&self.map[entry.bytes()]) == entry.checksum {
            return Ok(());
        }
        let place = format!("{} at byte {}", entry.tag, entry.offset);
        Err(Error::invalid(&self.path, place, "the checksum does not match: the file is damaged"))
    }

    /// Reads every byte. Returns the number of sections.
    pub fn verify(&self) -> Result<usize> {
        self.entries.par_iter().find_map_first(|entry| self.verify_entry(entry).err()).map_or(Ok(()), Err)?;
        let ends = std::iter::once(size_of::<Header>()).chain(self.entries.iter().map(|entry| entry.bytes().end));
        let starts = self.entries.iter().map(|entry| entry.bytes().start).chain([self.header.table_offset as usize]);
        match ends.zip(starts).flat_map(|(end, start)| end..start).find(|&at| self.map[at] != 0) {
            Some(at) => {
                Err(Error::invalid(&self.path, format!("byte {at}"), "padding is not zero: the file is damaged"))
            }
            None => Ok(self.entries.len()),
        }
    }
}
