//! The memory that the benchmarks count as heap: what is resident and is no mapped file.

fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split("RssAnon:").nth(1)?.split_whitespace().next()?.parse().ok()
}

/// The result of `work`, and the most MiB seen while it ran.
pub fn peak_during<T>(work: impl FnOnce() -> T) -> (T, u64) {
    std::thread::scope(|scope| {
        let (running, done) = std::sync::mpsc::channel::<()>();
        let watcher = scope.spawn(move || {
            let mut peak = 0;
            loop {
                let wait = done.recv_timeout(std::time::Duration::from_millis(3));
                peak = resident_kib().unwrap_or(0).max(peak);
                if wait != Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    return peak >> 10;
                }
            }
        });
        let result = work();
        drop(running);
        (result, watcher.join().unwrap_or(u64::MAX))
    })
}
