//! The nanoseconds that each third of each kind has in each sample, of which most are zero.

use super::THIRDS;

/// One kind's time in one sample. Single precision does, and fetching these is most of the fit's work.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// The kind in a row of a sample, and the sample in a row of a kind.
    pub index: u32,
    pub nanos: [f32; THIRDS],
}

impl Entry {
    #[inline]
    pub fn index(&self) -> usize {
        self.index as usize
    }

    #[inline]
    pub fn nanos(&self) -> [f64; THIRDS] {
        self.nanos.map(f64::from)
    }
}

/// Reads values that lie far apart. A loop this short has many fetches under way at once, where one that works on
/// each value waits for most of them.
#[inline]
pub(super) fn prefetch(values: impl Iterator<Item = u32>) {
    std::hint::black_box(values.fold(0, |all, value| all ^ value));
}

/// Rows of entries, each in order of their indexes.
pub(super) struct Sparse {
    starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl Sparse {
    /// Each entry comes with its row. Those that share a row and an index are added.
    pub fn new(rows: usize, entries: impl Iterator<Item = (usize, Entry)> + Clone) -> Self {
        let mut unsorted = Self::in_given_order(rows, entries);
        let mut matrix = Self { starts: vec![0], entries: Vec::with_capacity(unsorted.len()) };
        for bounds in unsorted.starts.windows(2) {
            let row = &mut unsorted.entries[bounds[0]..bounds[1]];
            row.sort_by_key(|entry| entry.index);
            matrix.entries.extend(row.chunk_by(|a, b| a.index == b.index).map(|same| Entry {
                index: same[0].index,
                nanos: std::array::from_fn(|third| same.iter().map(|entry| entry.nanos()[third]).sum::<f64>() as f32),
            }));
            matrix.starts.push(matrix.len());
        }
        matrix
    }

    fn in_given_order(rows: usize, entries: impl Iterator<Item = (usize, Entry)> + Clone) -> Self {
        let mut starts = vec![0; rows + 1];
        entries.clone().for_each(|(row, _)| starts[row + 1] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        let mut free = starts.clone();
        let mut placed = vec![Entry::default(); starts[rows]];
        entries.for_each(|(row, entry)| {
            placed[free[row]] = entry;
            free[row] += 1;
        });
        Self { starts, entries: placed }
    }

    /// The rows of one after those of another.
    pub fn stacked(parts: Vec<Self>) -> Self {
        let mut all = Self { starts: vec![0], entries: Vec::with_capacity(parts.iter().map(Self::len).sum()) };
        for part in parts {
            let before = all.len();
            all.starts.extend(part.starts[1..].iter().map(|start| before + start));
            all.entries.extend(part.entries);
        }
        all
    }

    /// With a row for each of `indexes`.
    pub fn transposed(&self, indexes: usize) -> Self {
        let swapped = (0..)
            .zip(self.rows())
            .flat_map(|(index, row)| row.iter().map(move |entry| (entry.index(), Entry { index, nanos: entry.nanos })));
        Self::in_given_order(indexes, swapped)
    }

    /// Of the entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Entry] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Entry]> + Clone {
        self.starts.windows(2).map(|bounds| &self.entries[bounds[0]..bounds[1]])
    }
}
