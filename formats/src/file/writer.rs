//! Writes sections one after another into a temporary file, and publishes it by rename.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::thread::{self, JoinHandle};

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut};
use rayon::prelude::*;
use tempfile::TempPath;

use super::mapping::{extend_and_map, map_open_file};
use super::{ALIGNMENT, Entry, FORMAT_VERSION, Header, MAGIC, Tag, checksum};

pub(crate) struct Writer {
    file: BufWriter<File>,
    /// A trace that is only looked at has no name.
    unpublished: Option<TempPath>,
    entries: Vec<Entry>,
    len: u64,
    syncs: Vec<JoinHandle<io::Result<()>>>,
}

/// A section that is filled in place.
pub(crate) struct Column<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Column<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl Writer {
    pub fn create(folder: &Path, named: bool) -> io::Result<Self> {
        let (file, unpublished) = if named {
            let (file, path) = super::unpublished::create_in(folder)?.into_parts();
            (file, Some(path))
        } else {
            (tempfile::tempfile_in(folder)?, None)
        };
        let mut file = BufWriter::with_capacity(1 << 20, file);
        file.write_all(bytemuck::bytes_of(&Header::zeroed()))?;
        Ok(Self { file, unpublished, entries: Vec::new(), len: size_of::<Header>() as u64, syncs: Vec::new() })
    }

    /// Starts a section that [`Writer::append`] grows.
    pub fn begin(&mut self, tag: Tag) -> io::Result<()> {
        self.len = self.len.next_multiple_of(ALIGNMENT);
        self.entries.push(Entry { tag, segment: 0, offset: self.len, len: 0, checksum: 0 });
        self.file.seek(SeekFrom::Start(self.len)).map(drop)
    }

    #[inline]
    pub fn append<T: Pod>(&mut self, items: &[T]) -> io::Result<()> {
        self.grow(size_of_val(items));
        self.file.write_all(bytemuck::cast_slice(items))
    }

    pub fn section<T: Pod>(&mut self, tag: Tag, items: &[T]) -> io::Result<()> {
        self.begin(tag)?;
        self.append(items)
    }

    /// Adds a zeroed section of `len` items.
    pub fn column<T: Pod>(&mut self, tag: Tag, len: usize) -> io::Result<Column<T>> {
        self.begin(tag)?;
        let map = extend_and_map(self.file.get_ref(), self.len, len * size_of::<T>())?;
        self.grow(map.len());
        Ok(Column(map, PhantomData))
    }

    /// Starts to put what is written so far on the disk, so that [`Writer::finish`] has less to wait for.
    pub fn start_sync(&mut self) -> io::Result<()> {
        const WORTHWHILE_BYTES: u64 = 8 << 20;
        if self.unpublished.is_some() && self.len >= WORTHWHILE_BYTES {
            let file = self.file.get_ref().try_clone()?;
            self.syncs.push(thread::Builder::new().spawn(move || file.sync_data())?);
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) {
        self.len += bytes as u64;
        if let Some(entry) = self.entries.last_mut() {
            entry.len += bytes as u64;
        }
    }

    /// Adds the checksums, the table and the header, and gives the file its name if it is to have one.
    pub fn finish(mut self, destination: &Path) -> io::Result<Mmap> {
        self.entries.retain(|entry| entry.len > 0);
        let mut file = self.file.into_inner()?;
        let table_offset = self.len.next_multiple_of(ALIGNMENT);
        file.set_len(table_offset)?;
        let body = map_open_file(&file)?;
        self.entries.par_iter_mut().for_each(|entry| {
            entry.checksum = checksum(&body[entry.offset as usize..][..entry.len as usize]);
        });
        drop(body);

        let table: &[u8] = bytemuck::cast_slice(&self.entries);
        let mut header = Header {
            magic: MAGIC,
            version: FORMAT_VERSION,
            section_count: self.entries.len() as u32,
            table_offset,
            file_len: table_offset + table.len() as u64,
            table_checksum: checksum(table),
            ..Header::zeroed()
        };
        header.checksum = header.own_checksum();
        file.seek(SeekFrom::Start(table_offset))?;
        file.write_all(table)?;
        file.rewind()?;
        file.write_all(bytemuck::bytes_of(&header))?;
        if let Some(path) = self.unpublished {
            // The system reports a failed write only once, so no earlier sync's answer may be dropped.
            for sync in self.syncs {
                sync.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            // The caller may delete the only other copy of the events next.
            file.sync_all()?;
            super::unpublished::publish(&file, path, destination)?;
        }
        map_open_file(&file)
    }
}
