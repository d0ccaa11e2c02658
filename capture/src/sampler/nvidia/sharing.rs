//! One recorder samples a GPU, and passes the readings to the user's other recorders on the node.
//!
//! The host is whoever has bound the GPU's abstract socket, which the system frees however its owner ends. A guest
//! says which pace it wants, and takes over when the host leaves.

use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bincode::config::standard;
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cupti::{Cupti, Failure};
use super::plan::Planner;
use super::pm::{Place, PmSampler, warn_of_stop};
use super::readings::{Message, Outlet};
use crate::collector::{clock, lock};
use crate::sampler::{Offer, Pace, Run, Sampler, Schedule, Sink, Wish};

/// Part of the socket's name, so that recorders with other messages never meet.
const PROTOCOL: u32 = 1;
const LARGEST_MESSAGE: usize = 64 << 20;
/// A host answers once it has planned its counters.
const TIME_TO_GREET: Duration = Duration::from_secs(30);
/// A guest that takes no readings for this long is sent away, and then asks again.
const TIME_TO_TAKE: Duration = Duration::from_millis(200);
/// How long a guest whose program has ended waits for the last readings.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);
/// A job's ranks end together, so a guest waits a little before it takes over.
const TIME_TO_TAKE_OVER: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(5);
/// Each attempt fails only if a host leaves during it.
const ATTEMPTS: u32 = 100;

/// Recorders share only if they ask for the same.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Terms {
    counters: Option<Vec<String>>,
    period: Duration,
    is_thinned: bool,
}

#[derive(Serialize, Deserialize)]
struct Greeting {
    terms: Terms,
    offers: Vec<Offer>,
}

/// A GPU whose counters this recorder wants.
pub struct WantedGpu {
    pub uuid: String,
    pub place: Place,
    pub counters: Option<Vec<String>>,
    pub schedule: Schedule,
    pub libraries: Vec<PathBuf>,
}

pub struct SharedSampler {
    wanted: WantedGpu,
    role: Role,
}

enum Role {
    Host(Box<PmSampler>, Door),
    Guest(Guest),
}

fn send(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all(&bincode::serde::encode_to_vec(value, standard()).map_err(io::Error::other)?)
}

fn receive<T: DeserializeOwned>(reader: &mut impl io::Read) -> Option<T> {
    bincode::serde::decode_from_std_read(reader, standard().with_limit::<LARGEST_MESSAGE>()).ok()
}

/// An abstract socket has no permissions, and counters can show what another user computes.
fn is_own_user(stream: &UnixStream) -> bool {
    socket_peercred(stream).is_ok_and(|peer| peer.uid == geteuid())
}

impl WantedGpu {
    pub fn claim(self) -> Result<SharedSampler, Failure> {
        Ok(SharedSampler { role: self.role()?, wanted: self })
    }

    fn role(&self) -> Result<Role, Failure> {
        let Schedule { period, is_thinned, .. } = self.schedule;
        let terms = Terms { counters: self.counters.clone(), period, is_thinned };
        let name = format!("kernscope-{PROTOCOL}-{}-{}", geteuid().as_raw(), self.uuid);
        let address = SocketAddr::from_abstract_name(name).map_err(|_| Failure::Busy)?;
        for _ in 0..ATTEMPTS {
            let listener = match UnixListener::bind_addr(&address) {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                    match UnixStream::connect_addr(&address).ok().map(|stream| Guest::enter(stream, &terms)) {
                        Some(Ok(Some(guest))) => return Ok(Role::Guest(guest)),
                        Some(Err(failure)) => return Err(failure),
                        _ => std::thread::sleep(POLL),
                    }
                    continue;
                }
                // Where sockets are forbidden, a recorder samples for itself.
                bound => bound.ok(),
            };
            let planner = Planner::for_device(Cupti::load(&self.libraries)?, self.place.index)?;
            let sampler = PmSampler::prepare(&planner, self.place, self.counters.as_deref(), self.schedule)?;
            let door = Door::open(listener, Greeting { terms, offers: sampler.offers().to_vec() });
            return Ok(Role::Host(sampler.into(), door));
        }
        Err(Failure::Busy)
    }
}

impl Sampler for SharedSampler {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let Self { wanted, mut role } = *self;
        loop {
            match role {
                Role::Host(sampler, door) => return door.serve(*sampler, run, sink),
                Role::Guest(guest) => guest.stay(wanted.place.number, run, sink),
            }
            if !run.pause(TIME_TO_TAKE_OVER) {
                return;
            }
            sink.problem(
                "counters_handed_over",
                1,
                "the recorder that sampled this GPU left, so its counters have a gap",
            );
            role = match wanted.role() {
                Ok(role) => role,
                Err(failure) => return warn_of_stop(&failure, sink),
            };
        }
    }
}

/// Greets guests from the moment that the counters are planned, since they wait for that before they start.
struct Door {
    listener: Option<Arc<UnixListener>>,
    guests: Arc<Mutex<Vec<Arc<UnixStream>>>>,
    arrivals: std::sync::mpsc::Receiver<Arc<UnixStream>>,
}

impl Door {
    fn open(listener: Option<UnixListener>, greeting: Greeting) -> Self {
        let (announce, arrivals) = std::sync::mpsc::channel();
        let door = Self { listener: listener.map(Arc::new), guests: Arc::default(), arrivals };
        let guests = door.guests.clone();
        if let Some(listener) = door.listener.clone() {
            std::thread::spawn(move || {
                for stream in listener.incoming().map_while(Result::ok).filter(is_own_user).map(Arc::new) {
                    if stream.set_write_timeout(Some(TIME_TO_TAKE)).and_then(|()| send(&stream, &greeting)).is_ok() {
                        lock(&guests).push(stream.clone());
                        announce.send(stream).ok();
                    }
                }
            });
        }
        door
    }

    fn serve(mut self, sampler: PmSampler, run: &Run, sink: &Sink) {
        let arrivals = std::mem::replace(&mut self.arrivals, std::sync::mpsc::channel().1);
        let guests = self.guests.clone();
        let pass_on = |message: &Message| {
            let takes = |guest: &Arc<UnixStream>| {
                send(guest, message).inspect_err(|_| _ = guest.shutdown(Shutdown::Both)).is_ok()
            };
            lock(&guests).retain(takes);
        };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let heard = Vec::from_iter(arrivals.into_iter().map(|guest| {
                    let weak = Arc::downgrade(&guest);
                    scope.spawn(move || hear_wishes(&guest, run));
                    weak
                }));
                heard.iter().filter_map(|guest| guest.upgrade()).for_each(|guest| _ = guest.shutdown(Shutdown::Both));
            });
            sampler.sample_for_all(run, sink, pass_on);
            drop(self);
        });
    }
}

impl Drop for Door {
    /// Ends the thread that accepts guests.
    fn drop(&mut self) {
        self.listener.iter().for_each(|listener| _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both));
    }
}

fn hear_wishes(mut guest: &UnixStream, run: &Run) {
    let mut _wish: Option<Wish<'_>> = None;
    while let Some(pace) = receive(&mut guest) {
        _wish = Some(run.wish_for(pace));
    }
}

struct Guest {
    reader: BufReader<UnixStream>,
    offers: Vec<Offer>,
}

impl Guest {
    /// `None` if the host has left.
    fn enter(stream: UnixStream, terms: &Terms) -> Result<Option<Self>, Failure> {
        if !is_own_user(&stream) {
            return Err(Failure::Busy);
        }
        let asked = Instant::now();
        stream.set_read_timeout(Some(TIME_TO_GREET)).ok();
        let mut reader = BufReader::new(stream);
        match receive::<Greeting>(&mut reader) {
            Some(greeting) if greeting.terms == *terms => {
                reader.get_ref().set_read_timeout(None).ok();
                Ok(Some(Self { reader, offers: greeting.offers }))
            }
            None if asked.elapsed() < TIME_TO_GREET => Ok(None),
            _ => Err(Failure::Busy),
        }
    }

    /// Until the run is over or the host leaves.
    fn stay(self, device: u32, run: &Run, sink: &Sink) {
        let Self { mut reader, offers } = self;
        let Ok(stream) = reader.get_ref().try_clone() else { return };
        let reading_sink = sink.for_another_thread();
        let latest = &Mutex::new(0);
        std::thread::scope(|scope| {
            let reading = scope.spawn(move || {
                let outlet = Outlet::new(&offers, device, run, &reading_sink);
                while let Some(message) = receive::<Message>(&mut reader) {
                    outlet.write(&message);
                    message.readings.last().inspect(|reading| *lock(latest) = reading.end);
                }
            });
            while !run.is_over() && !reading.is_finished() {
                let pace = run.paces().gpu;
                send(&stream, &pace).ok();
                run.await_other_pace(pace, TIME_TO_TAKE_OVER);
            }
            let ended = clock::pair().realtime;
            let deadline = Instant::now() + TIME_TO_FINISH;
            // A fine pace makes the host read its counters at once.
            let wants_last = run.paces().gpu != Pace::Paused && send(&stream, &Pace::Fine).is_ok();
            while wants_last && *lock(latest) < ended && !reading.is_finished() && Instant::now() < deadline {
                std::thread::sleep(POLL);
            }
            stream.shutdown(Shutdown::Both).ok();
        });
    }
}
