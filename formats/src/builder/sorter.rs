//! A stable external sort: runs are sorted in memory, spilled, and merged on reading.
//!
//! Events arrive nearly in order, so runs hardly interleave and the merge takes them in long stretches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use memmap2::Mmap;
use rayon::prelude::*;

use crate::file::map_open_file;

/// Records in a run: 8 MiB of spans, which sort within the cache.
pub(super) const RUN_LEN: usize = 1 << 18;

pub(super) trait Sortable: Pod + Send + Sync {
    type Key: Ord + Copy;

    fn key(&self) -> Self::Key;
}

pub(super) struct Sorter<T> {
    folder: PathBuf,
    run_len: usize,
    held: Vec<T>,
    spill: Option<File>,
    failure: Option<io::Error>,
}

impl<T: Sortable> Sorter<T> {
    pub fn new(folder: &Path, run_len: usize) -> Self {
        Self { folder: folder.to_owned(), run_len, held: Vec::new(), spill: None, failure: None }
    }

    /// A failure to spill is kept for [`Sorter::finish`].
    #[inline]
    pub fn push(&mut self, record: T) {
        if self.held.len() == self.run_len {
            if self.failure.is_none() {
                self.failure = self.spill().err();
            }
            self.held.clear();
        }
        self.held.push(record);
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        self.held.par_sort_by_key(T::key);
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(bytemuck::cast_slice(&self.held))
    }

    pub fn finish(mut self) -> io::Result<Sorted<T>> {
        self.failure.map_or(Ok(()), Err)?;
        self.held.par_sort_by_key(T::key);
        let spilled = self.spill.as_ref().map(map_open_file).transpose()?;
        Ok(Sorted { spilled, run_len: self.run_len, held: self.held })
    }
}

pub(super) struct Sorted<T> {
    spilled: Option<Mmap>,
    run_len: usize,
    held: Vec<T>,
}

impl<T: Sortable> Sorted<T> {
    fn spilled(&self) -> &[T] {
        self.spilled.as_ref().map_or(&[], |map| bytemuck::cast_slice(map))
    }

    pub fn len(&self) -> usize {
        self.spilled().len() + self.held.len()
    }

    pub fn iter(&self) -> Merge<'_, T> {
        let runs: Vec<&[T]> = self.spilled().chunks(self.run_len).chain([&self.held[..]]).collect();
        let heads = runs.iter().enumerate().filter_map(|(run, records)| Some(Reverse((records.first()?.key(), run))));
        Merge { waiting: heads.collect(), runs, current: &[], current_run: 0 }
    }
}

pub(super) struct Merge<'a, T: Sortable> {
    runs: Vec<&'a [T]>,
    waiting: BinaryHeap<Reverse<(T::Key, usize)>>,
    current: &'a [T],
    current_run: usize,
}

impl<'a, T: Sortable> Iterator for Merge<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        if let Some(head) = self.current.first() {
            let place = Reverse((head.key(), self.current_run));
            if self.waiting.peek().is_none_or(|next| place > *next) {
                return self.current.split_off_first();
            }
            self.runs[self.current_run] = self.current;
            self.waiting.push(place);
        }
        self.current_run = self.waiting.pop()?.0.1;
        self.current = self.runs[self.current_run];
        self.current.split_off_first()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sortable for [u32; 2] {
        type Key = u32;

        fn key(&self) -> u32 {
            self[0]
        }
    }

    #[test]
    fn spilled_runs_merge_into_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let mut records: Vec<[u32; 2]> = (0..random.u32(0..400)).map(|order| [random.u32(0..30), order]).collect();
            let mut sorter = Sorter::new(&std::env::temp_dir(), random.usize(1..100));
            records.iter().for_each(|&record| sorter.push(record));
            records.sort();
            assert_eq!(sorter.finish().unwrap().iter().copied().collect::<Vec<_>>(), records);
        }
    }
}
