//! The builder's last step: sort, index, checksum and publish.

use std::io;

use memmap2::Mmap;

use super::sorter::{RUN_LEN, Sorter};
use super::spans::TRACK_BITS;
use super::{Builder, links, samples, spans, stacks};
use crate::file::records::{ArgsRef, LabelExtraRecord, SpanValueRecord};
use crate::file::{Tag, scratch_map};
use crate::{Error, Result, Status, Trace, Warning};

impl Builder {
    /// Writes the trace and opens it.
    pub fn finish(mut self) -> Result<Trace> {
        let end = self.range.unwrap_or_default().end;
        (0..self.begun.len()).for_each(|slot| self.end_slot(slot, end, Status::Unfinished));
        self.check_limits()?;
        let destination = self.destination.clone();
        let map = self.write().map_err(|error| error.downcast().unwrap_or_else(Error::io("write", &destination)))?;
        Trace::from_map(map, &destination)
    }

    fn check_limits(&self) -> Result<()> {
        let limits = [
            ("spans", self.handles, u64::from(u32::MAX)),
            ("tracks", self.metadata.tracks.len() as u64, 1 << TRACK_BITS),
            ("bytes of arguments", self.arg_bytes, ArgsRef::LIMIT - 1),
        ];
        match limits.iter().find(|(_, count, limit)| count > limit) {
            Some((what, count, limit)) => {
                Err(Error::invalid(&self.destination, *what, format!("a trace holds up to {limit}, not {count}")))
            }
            None => Ok(()),
        }
    }

    fn write(self) -> io::Result<Mmap> {
        let Self { mut writer, mut metadata, mut labels, folder, progress, .. } = self;
        self.failure.map_or(Ok(()), Err)?;
        metadata.range = self.range.unwrap_or_default();
        writer.start_sync()?;

        let spans = self.spans.finish()?;
        let ends = self.link_ends.finish()?;
        let direct = self.links.finish()?;
        let values = self.span_values.finish()?;
        let needs_rows = ends.len() + direct.len() + values.len() > 0;
        let mut scratch = scratch_map(&folder, if needs_rows { spans.len() * size_of::<u32>() } else { 0 })?;
        let rows_of_handles: &mut [u32] = bytemuck::cast_slice_mut(&mut scratch);

        let track_count = metadata.tracks.len();
        let has_args = self.arg_bytes > 0;
        let input = spans::Input {
            spans: &spans,
            labels: &mut labels,
            track_count,
            has_args,
            rows_of_handles,
            folder: &folder,
            progress: &progress,
        };
        let layout = spans::write(&mut writer, input)?;
        metadata.gpu = layout.gpu;
        drop(spans);
        writer.start_sync()?;

        if labels.roles.iter().any(|&role| role != 0) {
            writer.section(Tag::ROLES, &labels.roles)?;
        }
        if labels.extras.iter().any(|&extra| extra != LabelExtraRecord::default()) {
            writer.section(Tag::LABEL_EXTRAS, &labels.extras)?;
        }
        self.stacks.write(&mut writer)?;
        stacks::write_host_samples(&mut writer, self.host_samples)?;
        writer.section(Tag::UNRECORDED, &self.unrecorded)?;
        self.stalls.write(&mut writer)?;

        let input = links::Input {
            ends: &ends,
            direct: &direct,
            kinds: &self.link_kinds,
            layout: &layout,
            rows_of_handles,
            folder: &folder,
        };
        let unplaced = links::write(&mut writer, input)?;
        drop((ends, direct, layout));

        let mut by_row = Sorter::new(&folder, RUN_LEN);
        values
            .iter()
            .for_each(|value| by_row.push(SpanValueRecord { row: rows_of_handles[value.row as usize], ..value }));
        writer.begin(Tag::SPAN_VALUES)?;
        by_row.finish()?.iter().try_for_each(|value| writer.append(&[value]))?;

        let samples = &self.samples.finish()?;
        let run_end = metadata.range.end;
        let input = samples::Input { samples, counters: &metadata.counters, run_end, progress: &progress };
        let overlaps = samples::write(&mut writer, &input)?;

        let found = [
            Warning::new("link_without_span", unplaced, "ends of links lie where their track has no span"),
            Warning::new("samples_overlap", overlaps, "samples ran into the next one, and now end where it starts"),
        ];
        metadata.warnings.extend(found.into_iter().filter(|warning| warning.count > 0));

        writer.begin(Tag::STRING_BYTES)?;
        let mut string_ends: Vec<u64> = Vec::new();
        for text in self.strings.all() {
            writer.append(text.as_bytes())?;
            string_ends.push(string_ends.last().unwrap_or(&0) + text.len() as u64);
        }
        writer.section(Tag::STRING_ENDS, &string_ends)?;
        writer.section(Tag::METADATA, &metadata.encode()?)?;
        progress.begin("Saving", 0);
        writer.finish(&self.destination)
    }
}
