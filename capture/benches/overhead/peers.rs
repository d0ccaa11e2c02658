//! Tracy and puffin, each set up at its cheapest.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

const TRACY_PROTOCOL: u32 = 76;

/// Drains the benchmark's Tracy client, which is twice as slow with no receiver. Gives the port that it is to use.
pub fn receive_from_tracy() -> io::Result<u16> {
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    std::thread::spawn(move || {
        let mut client = loop {
            std::thread::sleep(Duration::from_millis(100));
            if let Ok(client) = TcpStream::connect(free) {
                break client;
            }
        };
        client.write_all(&[&b"TracyPrf"[..], &TRACY_PROTOCOL.to_le_bytes()].concat())?;
        io::copy(&mut client, &mut io::sink())
    });
    Ok(free.port())
}

pub fn start() {
    puffin::set_scopes_on(true);
    tracy_client::Client::start();
    while !tracy_client::Client::is_connected() {
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[inline(always)]
pub fn tracy_span() {
    drop(tracy_client::span!("span"));
}

#[inline(always)]
pub fn puffin_span() {
    puffin::profile_scope!("span");
}

/// puffin takes a lock whenever a thread's outermost scope ends, so the timed scopes get one around them.
pub fn in_puffin_frame<T>(work: impl FnOnce() -> T) -> T {
    let result = {
        puffin::profile_scope!("frame");
        work()
    };
    puffin::GlobalProfiler::lock().new_frame();
    result
}
