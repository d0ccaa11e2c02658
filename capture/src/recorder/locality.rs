//! Keeps the journals off a network file system, where a write to a mapped page can wait for a server, another machine
//! sees such writes late, and neither locks nor holes can be relied on.
//!
//! The folder beside the output then holds only a note of where they are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::privacy::{is_own_folder, private_folder_in};

pub const NOTE_NAME: &str = "elsewhere";

/// By the type that `statfs` gives: NFS, Lustre, GPFS, BeeGFS, Ceph, SMB 1 and 2, 9P, AFS, PanFS, WEKA and FUSE.
const NETWORK_TYPES: [u32; 12] = [
    0x6969,
    0x0bd0_0bd0,
    0x4750_4653,
    0x1983_0326,
    0x00c3_6400,
    0xff53_4d42,
    0xfe53_4d42,
    0x0102_1997,
    0x5346_414f,
    0xaad7_aaea,
    0x1803_1977,
    0x6573_5546,
];

pub fn is_on_network(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| NETWORK_TYPES.contains(&(found.f_type as u32)))
}

/// Where a recording's journals are.
#[derive(Clone)]
pub struct Elsewhere {
    pub host: String,
    pub path: PathBuf,
}

fn this_host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

impl Elsewhere {
    /// Makes a folder in `parent`, and leaves a note of it in `folder`.
    pub fn create(parent: &Path, folder: &Path) -> io::Result<Self> {
        let journals = private_folder_in(parent)?;
        let host = this_host();
        fs::write(folder.join(NOTE_NAME), [host.as_bytes(), b"\n", journals.path().as_os_str().as_bytes()].concat())?;
        Ok(Self { host, path: journals.keep() })
    }

    /// Another user's note could name any folder of ours, so it is not followed.
    pub fn of(folder: &Path) -> Option<Self> {
        let note = fs::read(folder.join(NOTE_NAME)).ok().filter(|_| is_own_folder(folder))?;
        let (host, path) = note.split_at(note.iter().position(|&byte| byte == b'\n')?);
        Some(Self { host: String::from_utf8_lossy(host).into_owned(), path: OsStr::from_bytes(&path[1..]).into() })
    }

    pub fn is_in_reach(&self) -> bool {
        self.host == this_host() && is_own_folder(&self.path)
    }
}
