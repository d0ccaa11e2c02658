//! The least-squares problem, which all counters that were sampled together share.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::THIRDS;
use super::kinds::Kinds;
use super::window::Window;

/// Families whose overlaps with the samples are this nearly proportional cannot be told apart.
const TWIN_COSINE: f64 = 0.995;
/// Columns whose products are added up together, so that a sample is fetched once for all of them.
const TILE: usize = 24;

/// A sparse matrix by rows.
#[derive(Default)]
pub(super) struct Sparse {
    starts: Vec<usize>,
    entries: Vec<(u32, f32)>,
}

/// The nanoseconds of one column in one sample.
struct Entry {
    row: u32,
    column: u32,
    nanos: f64,
}

impl Sparse {
    fn of_window(window: &Window<'_>, kinds: &Kinds) -> Self {
        let of_launches: Vec<usize> = window.launches.iter().map(|launch| kinds.of(launch)).collect();
        let work = window.overlaps.iter().flat_map(|overlap| {
            let launch = overlap.launch as usize;
            let thirds = window.launches[launch].thirds(overlap.range);
            let columns = (of_launches[launch] * THIRDS) as u32..;
            columns.zip(thirds).map(|(column, nanos)| Entry { row: overlap.sample, column, nanos })
        });
        let column = kinds.columns() as u32 - 1;
        let idle = (0..).zip(&window.idle).map(|(row, &idle)| Entry { row, column, nanos: idle as f64 });
        Self::from_entries(window.samples.len(), work.chain(idle).filter(|entry| entry.nanos > 0.0).collect())
    }

    /// Entries that share a row and a column are added.
    fn from_entries(rows: usize, mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| (entry.row, entry.column));
        let mut matrix = Self { starts: vec![0; rows + 1], entries: Vec::new() };
        for same in entries.chunk_by(|a, b| a.row == b.row && a.column == b.column) {
            let nanos: f64 = same.iter().map(|entry| entry.nanos).sum();
            matrix.entries.push((same[0].column, nanos as f32));
            matrix.starts[same[0].row as usize + 1] += 1;
        }
        (0..rows).for_each(|row| matrix.starts[row + 1] += matrix.starts[row]);
        matrix
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The same with each column multiplied.
    pub fn scaled(&self, scale: impl Fn(usize) -> f64) -> Self {
        let entry = |&(column, value): &(u32, f32)| (column, value * scale(column as usize) as f32);
        Self { starts: self.starts.clone(), entries: self.entries.iter().map(entry).collect() }
    }

    /// By column.
    #[inline]
    pub fn entries_of(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.entries_of(row).iter().map(|&(column, value)| (column as usize, value.into()))
    }
}

#[derive(Clone, Default)]
pub(super) struct Gram {
    pub rows: Vec<Vec<(u32, f64)>>,
    pub diagonal: Vec<f64>,
}

/// A sample that some column of a tile has time in.
#[derive(Clone, Copy)]
struct Occurrence {
    block: u32,
    row: u32,
    /// Where the tile's columns start among the row's entries.
    first: u32,
}

/// What the descent works on: whichever is smaller.
pub(super) enum Form {
    /// With no weights.
    Normal(Gram),
    Columns(Sparse),
}

/// One window.
pub(super) struct Block {
    /// Its first sample, among the counter's and among those that are fitted.
    pub first_sample: usize,
    first_row: usize,
    /// The nanoseconds of each column in each sample.
    pub matrix: Sparse,
}

pub(super) struct Design {
    pub blocks: Vec<Block>,
    by_tile: Vec<Vec<Occurrence>>,
    pub form: Form,
    /// Each column's nanoseconds in all.
    pub exposure: Vec<f64>,
    pub families: Vec<usize>,
    /// Sets of families that cannot be told apart.
    pub twins: Vec<Vec<usize>>,
}

impl Design {
    pub fn new(windows: &[Window<'_>], kinds: &Kinds) -> Self {
        let block = |window: &Window<'_>| (window.samples.start, Sparse::of_window(window, kinds));
        let families = (0..kinds.columns()).map(|column| kinds.family_of_column(column)).collect();
        Self::of_blocks(windows.par_iter().map(block).collect(), families)
    }

    /// Each matrix comes with its first sample.
    fn of_blocks(matrices: Vec<(usize, Sparse)>, families: Vec<usize>) -> Self {
        let columns = families.len();
        let mut rows = 0;
        let block = |(first_sample, matrix): (usize, Sparse)| {
            let first_row = rows;
            rows += matrix.rows();
            Block { first_sample, first_row, matrix }
        };
        let blocks: Vec<Block> = matrices.into_iter().map(block).collect();

        let mut by_tile: Vec<Vec<Occurrence>> = vec![Vec::new(); columns.div_ceil(TILE)];
        let mut exposure = vec![0.0; columns];
        for (block, Block { matrix, .. }) in (0..).zip(&blocks) {
            for row in 0..matrix.rows() {
                matrix.row(row).for_each(|(column, nanos)| exposure[column] += nanos);
                let tiles = matrix.row(row).map(|(column, _)| column / TILE);
                for (first, tile) in (0..).zip(tiles).dedup_by(|(_, a), (_, b)| a == b) {
                    by_tile[tile].push(Occurrence { block, row: row as u32, first });
                }
            }
        }
        let form = Form::Normal(Gram::default());
        let mut design = Self { blocks, by_tile, form, exposure, families, twins: Vec::new() };
        let gram = design.gram(|_| 1.0);
        design.twins = twins(&gram.rows, &design.families);
        let products: usize = gram.rows.iter().map(Vec::len).sum();
        let entries: usize = design.blocks.iter().map(|block| block.matrix.entries.len()).sum();
        design.form = if products <= entries { Form::Normal(gram) } else { Form::Columns(design.by_column()) };
        design
    }

    /// The nanoseconds of each column, in each sample that is fitted.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)> + Clone> {
        self.blocks.iter().flat_map(|Block { matrix, .. }| (0..matrix.rows()).map(|row| matrix.row(row)))
    }

    pub fn by_column(&self) -> Sparse {
        let mut columns: Vec<Vec<(u32, f32)>> = vec![Vec::new(); self.exposure.len()];
        for (sample, row) in (0..).zip(self.rows()) {
            row.for_each(|(column, nanos)| columns[column].push((sample, nanos as f32)));
        }
        let mut matrix = Sparse { starts: vec![0], entries: Vec::new() };
        for column in columns {
            matrix.entries.extend(column);
            matrix.starts.push(matrix.entries.len());
        }
        matrix
    }

    /// The normal equations' matrix, with a positive weight for each of the rows.
    pub fn gram(&self, weight: impl Fn(usize) -> f64 + Sync) -> Gram {
        let columns = self.exposure.len();
        let of_tile = |sums: &mut Vec<f64>, tile| self.upper_rows(tile, &weight, sums);
        let tiles = (0..self.by_tile.len()).into_par_iter().map_init(|| vec![0.0; TILE * columns], of_tile);
        let tiles: Vec<[Vec<(u32, f64)>; TILE]> = tiles.collect();
        let mut gram = Gram { rows: vec![Vec::new(); columns], diagonal: vec![0.0; columns] };
        // The matrix is symmetric.
        for (column, upper) in tiles.into_iter().flatten().take(columns).enumerate() {
            let Some((&(_, own), others)) = upper.split_first() else { continue };
            gram.diagonal[column] = own;
            others.iter().for_each(|&(other, product)| gram.rows[other as usize].push((column as u32, product)));
            gram.rows[column].extend(upper);
        }
        gram
    }

    /// A tile's rows of that matrix, from the diagonal on. `sums` is room to work in, and holds zeros.
    fn upper_rows(&self, tile: usize, weight: impl Fn(usize) -> f64, sums: &mut [f64]) -> [Vec<(u32, f64)>; TILE] {
        let columns = self.exposure.len();
        let mut touched: [Vec<u32>; TILE] = std::array::from_fn(|_| Vec::new());
        for &Occurrence { block, row, first } in &self.by_tile[tile] {
            let Block { first_row, matrix, .. } = &self.blocks[block as usize];
            let entries = &matrix.entries_of(row as usize)[first as usize..];
            let weight = weight(first_row + row as usize);
            let of_tile = entries.iter().take_while(|&&(column, _)| column as usize / TILE == tile);
            for (place, &(column, nanos)) in of_tile.enumerate() {
                let own = column as usize % TILE;
                let sums = &mut sums[own * columns..][..columns];
                let weighted = f64::from(nanos) * weight;
                for &(other, other_nanos) in &entries[place..] {
                    if sums[other as usize] == 0.0 {
                        touched[own].push(other);
                    }
                    sums[other as usize] += weighted * f64::from(other_nanos);
                }
            }
        }
        std::array::from_fn(|own| {
            let others = touched[own].iter().sorted_unstable();
            others.map(|&other| (other, std::mem::take(&mut sums[own * columns + other as usize]))).collect()
        })
    }
}

fn twins(gram: &[Vec<(u32, f64)>], families: &[usize]) -> Vec<Vec<usize>> {
    let idle = families[families.len() - 1];
    let mut products: Vec<HashMap<usize, f64>> = vec![HashMap::default(); idle + 1];
    for (row, &family) in gram.iter().zip(families) {
        row.iter().for_each(|&(other, value)| *products[family].entry(families[other as usize]).or_default() += value);
    }
    let mut sets: Vec<Vec<usize>> = vec![Vec::new(); idle];
    let mut leaders: Vec<usize> = (0..idle).collect();
    for family in 1..idle {
        let alike = products[family].iter().filter(|&(&other, &product)| {
            other < family && product > TWIN_COSINE * (products[family][&family] * products[other][&other]).sqrt()
        });
        leaders[family] = alike.map(|(&other, _)| leaders[other]).min().unwrap_or(family);
        sets[leaders[family]].push(family);
    }
    sets.retain(|set| set.len() > 1);
    sets
}

#[cfg(test)]
impl Design {
    /// Two blocks, in which each column is a family of its own.
    pub fn random(columns: usize, samples: usize, random: &mut fastrand::Rng) -> Self {
        let mut block = |first_sample| {
            let rows = (0..samples as u32 / 2).flat_map(|row| [row; 3]);
            let entry = |row| Entry { row, column: random.u32(..columns as u32), nanos: 1.0 + 1e5 * random.f64() };
            (first_sample, Sparse::from_entries(samples / 2, rows.map(entry).collect()))
        };
        Self::of_blocks(vec![block(0), block(samples)], (0..columns).collect())
    }
}
