//! Results that outlast the process, as files in the user's cache.
//!
//! A file is named by a hash of all that its result depends on, so a stale one is never found. It starts with a
//! checksum of that hash and of the result, so a damaged one is only a miss. A cache that fails is never an error.

use std::fs::{self, File};
use std::hash::Hash;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use kernscope_formats::{Result, Trace, export};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

const EXTENSION: &str = "result";
/// The least that a file takes of a disk.
const BLOCK_BYTES: u64 = 4096;

/// A folder of results. Those that were used longest ago make room for new ones.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    /// A hash of what every result depends on.
    key: u128,
}

fn hash(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

fn checksum(key: u128, payload: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(payload, key as u64).to_le_bytes()
}

impl Cache {
    /// The version of the methods is the program's own file. A number would depend on someone's raising it.
    pub fn new(folder: PathBuf, most_bytes: u64) -> io::Result<Self> {
        let program = std::env::current_exe()?;
        let file = program.metadata()?;
        Ok(Self { folder, most_bytes, key: hash((program, file.len(), file.modified()?)) })
    }

    /// The same folder, for methods that are not in the program's own file, as in a module of Python.
    pub fn with_version(self, version: impl Hash) -> Self {
        Self { key: hash(version), ..self }
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}.{EXTENSION}"))
    }

    fn read<T: DeserializeOwned>(&self, key: u128) -> Option<T> {
        let path = self.path(key);
        let bytes = fs::read(&path).ok()?;
        let (_, payload) = bytes.split_first_chunk().filter(|&(stated, payload)| *stated == checksum(key, payload))?;
        File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        postcard::from_bytes(payload).ok()
    }

    fn write(&self, key: u128, result: &impl Serialize) -> io::Result<()> {
        let payload = postcard::to_stdvec(result).map_err(io::Error::other)?;
        let parts = [&checksum(key, &payload)[..], &payload];
        let bytes = parts.iter().map(|part| part.len() as u64).sum();
        let room = self.most_bytes.checked_sub(size_on_disk(bytes)).ok_or(io::ErrorKind::FileTooLarge)?;
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;
        self.shrink_to(room)?;
        export::replace_file(&self.path(key), |out| parts.iter().try_for_each(|part| out.write_all(part)))
            .map_err(io::Error::other)
    }

    /// Another process may be doing the same, so a file that is gone is passed over.
    fn shrink_to(&self, most_bytes: u64) -> io::Result<()> {
        let paths = self.folder.read_dir()?.flatten().map(|entry| entry.path());
        let own = paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        let mut files: Vec<_> = own.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
        files.sort_by_key(|(file, _)| file.modified().ok());
        let mut bytes = 0;
        for (file, path) in files.iter().rev() {
            bytes += size_on_disk(file.len());
            if bytes > most_bytes {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

fn size_on_disk(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES)
}

/// One run's part of a cache. By default there is none, and every result is worked out.
#[derive(Clone, Default)]
pub(super) struct RunCache(Option<(Cache, Arc<Source>)>);

/// The trace that results come from.
struct Source {
    trace: Arc<Trace>,
    /// As it was on opening.
    checksum: u64,
    is_sound: OnceLock<bool>,
}

impl Source {
    /// A trace that is damaged, or has been written over, must leave no results under the sound one's checksum.
    fn is_what_it_states(&self) -> bool {
        // Two threads may both verify. To wait for the other could hold up the pool that it needs.
        let is_sound = self.is_sound.get().copied().unwrap_or_else(|| self.trace.verify().is_ok());
        *self.is_sound.get_or_init(|| is_sound) && self.trace.checksum() == self.checksum
    }
}

impl RunCache {
    /// `settings` are what any of the run's results may depend on, beside its trace.
    pub fn new(cache: &Cache, trace: &Arc<Trace>, settings: impl Hash) -> Self {
        let source = Source { trace: trace.clone(), checksum: trace.checksum(), is_sound: OnceLock::new() };
        let key = hash((cache.key, source.checksum, settings));
        Self(Some((Cache { key, ..cache.clone() }, source.into())))
    }

    /// `inputs` must name the result, and hold all else that `work` depends on.
    pub fn get<T>(&self, inputs: impl Hash, work: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let Some((cache, source)) = &self.0 else { return work() };
        let key = hash((cache.key, inputs));
        if let Some(result) = cache.read(key) {
            return Ok(result);
        }
        let result = work()?;
        if source.is_what_it_states() {
            cache.write(key, &result).ok();
        }
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use kernscope_formats::{Args, Builder, Error, Kind, TimeRange, TrackKind};

    use super::*;

    const END: i64 = 0x0123_4567_89ab;

    fn trace(path: &Path, end: i64) -> Arc<Trace> {
        let mut builder = Builder::create(path).unwrap();
        let thread = builder.track(None, TrackKind::Thread, "main");
        let task = builder.named("task", Kind::Task);
        builder.span(thread, task, TimeRange::new(0, end), &Args::NONE);
        builder.finish().unwrap().into()
    }

    /// What the cache answers, where the work would give `fresh`.
    fn ask(cache: &RunCache, name: &str, fresh: u32) -> u32 {
        cache.get(name, || Ok(fresh)).unwrap()
    }

    fn files(cache: &Cache) -> Vec<PathBuf> {
        cache.folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    fn with_room_for(files: u64) -> (tempfile::TempDir, Cache, RunCache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("cache"), files * BLOCK_BYTES).unwrap();
        let own = RunCache::new(&cache, &trace(&folder.path().join("run"), END), "settings");
        (folder, cache, own)
    }

    #[test]
    fn a_result_is_found_only_by_all_that_it_depends_on() {
        let (folder, cache, own) = with_room_for(9);
        assert!(own.get::<u32>("name", || Err(Error::Cancelled)).is_err());
        assert_eq!([ask(&own, "name", 1), ask(&own, "name", 2), ask(&own, "other", 3)], [1, 1, 3]);
        let copy = trace(&folder.path().join("copy"), END);
        assert_eq!(ask(&RunCache::new(&cache, &copy, "settings"), "name", 4), 1);
        assert_eq!(ask(&RunCache::new(&cache, &copy, "others"), "name", 5), 5);
        let other_program = Cache { key: 0, ..cache.clone() };
        assert_eq!(ask(&RunCache::new(&other_program, &copy, "settings"), "name", 6), 6);
        let rewritten = trace(&folder.path().join("run"), END + 1);
        assert_eq!(ask(&RunCache::new(&cache, &rewritten, "settings"), "name", 7), 7);
    }

    #[test]
    fn any_damage_to_a_file_is_a_miss_and_is_mended() {
        let (_folder, cache, own) = with_room_for(9);
        ask(&own, "name", 1000);
        let path = &files(&cache)[0];
        let sound = fs::read(path).unwrap();
        for at in 0..sound.len() {
            let mut changed = sound.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &sound[..at]] {
                fs::write(path, damaged).unwrap();
                assert_eq!([ask(&own, "name", 2), ask(&own, "name", 3)], [2, 2]);
            }
        }
    }

    #[test]
    fn a_damaged_trace_leaves_nothing_for_the_sound_one() {
        let (folder, cache, sound) = with_room_for(9);
        let whole = fs::read(folder.path().join("run")).unwrap();
        let ends = (0..whole.len()).filter(|&at| whole[at..].starts_with(&END.to_le_bytes()));
        let open_damaged = |at: usize| {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            fs::write(folder.path().join("damaged"), bytes).unwrap();
            Trace::open(folder.path().join("damaged")).ok()
        };
        let damaged = ends.filter_map(open_damaged).next().unwrap();
        assert_eq!(ask(&RunCache::new(&cache, &damaged.into(), "settings"), "name", 1), 1);
        assert_eq!(ask(&sound, "name", 2), 2);
    }

    #[test]
    fn nor_does_one_that_is_written_over_while_it_is_open() {
        let (folder, cache, own) = with_room_for(9);
        ask(&own, "before", 1);
        trace(&folder.path().join("other"), END + 1);
        let mut file = File::options().write(true).open(folder.path().join("run")).unwrap();
        io::copy(&mut File::open(folder.path().join("other")).unwrap(), &mut file).unwrap();
        ask(&own, "after", 1);
        assert_eq!(files(&cache).len(), 1);
    }

    #[test]
    fn the_result_that_was_used_longest_ago_makes_room() {
        let (_folder, cache, own) = with_room_for(2);
        ask(&own, "used", 1);
        ask(&own, "unused", 1);
        let earlier = SystemTime::now() - Duration::from_secs(60);
        files(&cache).iter().for_each(|path| File::open(path).unwrap().set_modified(earlier).unwrap());
        ask(&own, "used", 2);
        ask(&own, "new", 1);
        own.get("too large", || Ok(vec![0_u8; 2 * BLOCK_BYTES as usize])).unwrap();
        assert_eq!(files(&cache).len(), 2);
        assert_eq!(["used", "new", "unused"].map(|name| ask(&own, name, 2)), [1, 1, 2]);
    }

    #[test]
    fn a_cache_that_cannot_be_written_costs_only_time() {
        let (_folder, cache, own) = with_room_for(9);
        fs::write(&cache.folder, "not a folder").unwrap();
        assert_eq!([ask(&own, "name", 1), ask(&own, "name", 2)], [1, 2]);
    }
}
