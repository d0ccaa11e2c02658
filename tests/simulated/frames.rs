//! Games whose pace and hitches are known.

use kernscope::analysis::findings::{Code, Detail, Explanation};
use kernscope::analysis::summary::{Cause, Frames, PaceSetter, Summary};
use kernscope::analysis::{Owners, Run};
use kernscope_formats::*;

use super::{add_gpu, finish};

const MS: Nanos = 1_000_000;
const CALL: Nanos = 10_000;
const FRAMES: usize = 200;

#[derive(Clone, Copy, Default)]
struct Game {
    cpu: Nanos,
    gpu: Nanos,
    /// The display's period, or 0.
    refresh: Nanos,
    /// Whether it waits for each frame's work before it begins the next, and not for the frame before.
    is_serial: bool,
    /// A frame that builds a pipeline, and for how long.
    build: Option<(usize, Nanos)>,
}

impl Game {
    fn play(self) -> Run {
        let mut builder = Builder::temporary().unwrap();
        let (_, [queue]) = add_gpu(&mut builder);
        let labels = builder.track(Some(queue), TrackKind::Other, "labels");
        let process = builder.track(None, TrackKind::Process, "game");
        let thread = builder.track(Some(process), TrackKind::Thread, "main");
        let frames = builder.track(Some(process), TrackKind::Other, "frames");
        let mut add = |track, name: &str, kind, start, end, cause: Option<SpanHandle>| {
            let label = builder.named(name, kind);
            let span = builder.span(track, label, TimeRange::new(start, end), &Args::NONE);
            cause.inspect(|&cause| builder.link(cause, span));
            span
        };
        let mut now = 0;
        let mut done = 0;
        for frame in 0..FRAMES {
            let start = now;
            now += self.cpu;
            if let Some((_, nanos)) = self.build.filter(|&(at, _)| at == frame) {
                add(thread, "vkCreateGraphicsPipelines", Kind::Call, now, now + nanos, None);
                now += nanos;
            }
            let submit = add(thread, "vkQueueSubmit", Kind::Call, now, now + CALL, None);
            now += CALL;
            let earlier = done;
            done = now.max(done) + self.gpu;
            add(queue, "lighting", Kind::Kernel, done - self.gpu, done, Some(submit));
            add(labels, "scene", Kind::Task, done - self.gpu, done, None);
            let woken = (now + CALL).max(if self.is_serial { done } else { earlier });
            add(thread, "vkWaitForFences", Kind::Call, now, woken, None);
            now = ((woken + CALL) as u64).next_multiple_of(self.refresh.max(1) as u64) as Nanos;
            add(thread, "vkQueuePresentKHR", Kind::Call, woken, now, None);
            add(frames, "frame", Kind::Frame, start, now, None);
        }
        finish(builder)
    }
}

fn frames(run: &Run, range: TimeRange) -> Frames {
    Summary::new(run, range, &Progress::default()).unwrap().steps.as_ref().unwrap().frames.unwrap()
}

fn explain(run: &Run) -> Explanation {
    Explanation::new(run, TimeRange::ALL, &[], &Progress::default()).unwrap()
}

#[test]
fn the_pace_is_set_by_what_would_shorten_a_frame() {
    let game = |cpu, gpu, refresh, is_serial| Game {
        cpu: cpu * MS,
        gpu: gpu * MS,
        refresh: refresh * MS,
        is_serial,
        build: None,
    };
    let games = [
        (game(8, 10, 0, false), PaceSetter::Gpu, 10),
        (game(10, 8, 0, false), PaceSetter::Cpu, 10),
        (game(4, 6, 0, true), PaceSetter::Gpu, 10),
        (game(6, 4, 0, true), PaceSetter::Cpu, 10),
        (game(2, 3, 16, false), PaceSetter::Display, 16),
        (game(4, 8, 16, true), PaceSetter::Display, 16),
        (game(2, 32, 16, false), PaceSetter::Gpu, 32),
    ];
    for (game, setter, length) in games {
        let frames = frames(&game.play(), TimeRange::ALL);
        let pace = frames.pace.unwrap();
        assert_eq!((pace.set_by, frames.median / MS, frames.count), (setter, length, FRAMES), "{pace:?}");
        assert!((pace.typical.gpu_busy - game.gpu).abs() < MS / 10, "{pace:?}");
    }
}

#[test]
fn under_the_displays_pace_nothing_is_promised() {
    let run = Game { cpu: 6 * MS, gpu: 2 * MS, refresh: 16 * MS, ..Game::default() }.play();
    assert!(explain(&run).findings.is_empty());
    assert_eq!(run.summary(&Progress::default()).unwrap().gaps.causes[0].cause, Cause::Display);
    let unpaced = Game { cpu: 6 * MS, gpu: 2 * MS, ..Game::default() }.play();
    assert_eq!(explain(&unpaced).findings[0].code, Code::HostWork);
}

#[test]
fn one_build_among_many_frames_is_blamed_for_its_hitch() {
    let game = Game { cpu: 2 * MS, gpu: 10 * MS, ..Game::default() };
    let run = Game { build: Some((120, 40 * MS)), ..game }.play();
    let [finding] = &explain(&run).findings[..] else { panic!("{:?}", explain(&run).findings) };
    assert!(matches!(finding.evidence.detail, Detail::Hitches { steps: 1, .. }), "{finding:?}");
    assert_eq!(finding.evidence.example.duration(), 40 * MS);
    assert_eq!([frames(&run, TimeRange::ALL).longest / MS, frames(&run, TimeRange::ALL).p99 / MS], [42, 10]);
    assert_eq!(frames(&run, TimeRange::new(0, 1000 * MS)).longest / MS, 10);

    for harmless in [(0, 40 * MS), (120, 5 * MS)] {
        assert!(explain(&Game { build: Some(harmless), ..game }.play()).findings.is_empty());
    }
}

#[test]
fn work_belongs_to_its_frame_and_to_the_label_over_it() {
    let run = Game { cpu: MS, gpu: MS, ..Game::default() }.play();
    let owners = Owners::new(&run.trace);
    let kernels = run.trace.groups().find(|group| group.kind == Kind::Kernel).unwrap().spans;
    assert_eq!(kernels.len(), FRAMES);
    for kernel in kernels.iter() {
        assert_eq!(Vec::from_iter(owners.of(kernel).map(|owner| owner.task.name())), ["frame", "scene"]);
    }
}
