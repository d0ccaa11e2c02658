//! CUDA's calls and work, linked by CUPTI's correlation ids.

use kernscope_formats::{Anchor, Args, Builder, Kind, Label, LinkKey, LinkRole, Shape, Status, StrId};

use super::Process;
use super::opencl::kind;
use crate::collector::cuda::devices::FIRST_NUMBER;
use crate::journal::layout::{CudaCall, CudaWork, Record};
use crate::journal::reader::Event;

pub(super) struct Activities {
    scope: u32,
    category: StrId,
    args: Args,
}

impl Activities {
    pub fn new(builder: &mut Builder) -> Self {
        Self { scope: builder.link_scope(), category: builder.intern("CUDA"), args: Args::NONE }
    }

    pub fn replay(&mut self, process: &mut Process<'_>, event: &Event) {
        let name = process.definitions.names.get(&event.subject.name).copied().unwrap_or_default();
        self.args.clear();
        let (track, label, start, end, id, role) = match event.record {
            Record::CudaCall(CudaCall { start, end, tid, correlation }) => {
                (process.thread_track(tid), Label::new(name, Kind::Call), start, end, correlation, LinkRole::From)
            }
            Record::CudaWork(work) => {
                let track = process.queue_track(FIRST_NUMBER + u32::from(event.subject.domain), "stream", work.stream);
                (
                    Some(track),
                    self.describe(process.builder, name, &work),
                    work.start,
                    work.end,
                    work.correlation,
                    LinkRole::To,
                )
            }
            _ => return,
        };
        let Some(track) = track else { return };
        if start == 0 {
            return process.builder.warn("cuda_work_untimed", 1, || {
                "CUDA work had not run when the program ended, and has no times".into()
            });
        }
        let status = if end < start { Status::Unfinished } else { Status::Finished };
        let label = process.builder.label(label.with_category(self.category).with_status(status));
        let range = process.place_epoch(start, end.max(start));
        let span = process.builder.span(track, label, range, &self.args);
        process.builder.link_end(LinkKey { scope: self.scope, id }, role, range.start, Anchor::Span(span));
    }

    fn describe(&mut self, builder: &mut Builder, name: StrId, work: &CudaWork) -> Label {
        if work.graph != 0 {
            self.args.push(builder.intern("graph"), work.graph);
        }
        let label = Label::new(name, kind(work.work));
        if label.kind != Kind::Kernel {
            self.args.push(builder.intern("bytes"), work.bytes);
            return label;
        }
        label.with_shape(Shape {
            grid: Some([work.grid0, work.grid1, work.grid2]),
            block: Some([0, 16, 32].map(|shift| u32::from((work.block >> shift) as u16))),
            work_items: None,
            registers: Some(work.registers as u32),
            shared_bytes: Some(work.bytes as u32),
        })
    }
}
