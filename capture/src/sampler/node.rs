//! The only way from the Intel, Mali and AMD samplers to the kernel: files under one root, and calls on device nodes.
//!
//! The tests put simulated drivers behind these calls.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use memmap2::{Mmap, MmapOptions};

/// Names a folder that stands for `/`, where a container has the host's `sys`, `dev` and `proc` elsewhere.
const ROOT_VARIABLE: &str = "KERNSCOPE_SYSROOT";

pub type Request = libc::Ioctl;

/// A path such as `sys/class/drm`, under the root.
pub fn system_path(path: impl AsRef<Path>) -> PathBuf {
    std::env::var_os(ROOT_VARIABLE).map_or_else(|| "/".into(), PathBuf::from).join(path)
}

/// A file of sysfs. Any of them can be missing or fail.
pub fn attribute(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
}

pub fn number(path: impl AsRef<Path>) -> Option<u64> {
    attribute(path)?.parse().ok()
}

/// The entries of a folder whose names start with `prefix` and end in a number, in order.
pub fn numbered(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let index = |path: &Path| path.file_name()?.to_str()?.strip_prefix(prefix)?.parse::<u32>().ok();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut found: Vec<PathBuf> = entries.filter(|path| index(path).is_some()).collect();
    found.sort_by_key(|path| index(path));
    found
}

/// For a field in which a driver takes a pointer, which it may write through.
pub fn address<T>(items: &mut [T]) -> u64 {
    items.as_mut_ptr().expose_provenance() as u64
}

/// A request of a DRM driver's own, which writes to its argument or only reads it.
pub const fn drm_request<T>(number: u32, writes: bool) -> Request {
    const DRM: u32 = b'd' as u32;
    const FIRST: u32 = 0x40;
    if writes { libc::_IOWR::<T>(DRM, FIRST + number) } else { libc::_IOW::<T>(DRM, FIRST + number) }
}

pub struct Node(File);

impl Node {
    /// The error names the fix.
    pub fn open(path: &Path) -> Result<Self, String> {
        File::options().read(true).write(true).open(path).map(Self).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => format!("{} may not be opened: {}", path.display(), access_fix(path)),
            _ => format!("cannot open {}: {error}", path.display()),
        })
    }

    /// # Safety
    /// `request` takes a `T`, and every address in it is of memory as large as the driver takes it to be.
    pub unsafe fn call<T: Pod>(&self, request: Request, argument: &mut T) -> io::Result<i32> {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(request, std::ptr::from_mut(argument).expose_provenance()) }
    }

    /// # Safety
    /// `request` takes a plain number, or nothing.
    pub unsafe fn call_with(&self, request: Request, argument: usize) -> io::Result<i32> {
        loop {
            // SAFETY: the caller's promise.
            match unsafe { libc::ioctl(self.0.as_raw_fd(), request, argument) } {
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                -1 => return Err(io::Error::last_os_error()),
                result => return Ok(result),
            }
        }
    }

    /// A call that opens a stream, which then never blocks and is not passed on to the program.
    ///
    /// # Safety
    /// As for [`Node::call`], and the request returns a new descriptor.
    pub unsafe fn open_stream<T: Pod>(&self, request: Request, argument: &mut T) -> io::Result<Self> {
        // SAFETY: the caller's promise; nothing else owns the descriptor, and these flags concern only it.
        unsafe {
            let stream = self.call(request, argument)?;
            libc::fcntl(stream, libc::F_SETFD, libc::FD_CLOEXEC);
            libc::fcntl(stream, libc::F_SETFL, libc::O_NONBLOCK);
            Ok(Self(File::from_raw_fd(stream)))
        }
    }

    /// What there is now, which may be nothing.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        match (&self.0).read(buffer) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => Ok(&[]),
            outcome => outcome.map(|len| &buffer[..len]),
        }
    }

    pub fn has_data(&self) -> bool {
        let mut poll = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: there is one entry, as the call is told.
        unsafe { libc::poll(&mut poll, 1, 0) > 0 && poll.revents & libc::POLLIN != 0 }
    }

    /// # Safety
    /// A part of the ring is read only while the driver has lent it.
    pub unsafe fn map(&self, len: usize) -> io::Result<Mmap> {
        // SAFETY: the caller's promise.
        unsafe { MmapOptions::new().len(len).map_copy_read_only(&self.0) }
    }
}

fn access_fix(path: &Path) -> String {
    use std::os::unix::fs::MetadataExt;
    let id = fs::metadata(path).map_or(0, |file| file.gid()).to_string();
    let groups = fs::read_to_string(system_path("etc/group")).unwrap_or_default();
    let group = groups.lines().find(|line| id != "0" && line.split(':').nth(2) == Some(&id));
    match group.and_then(|line| line.split(':').next()) {
        Some(group) => format!("run `sudo usermod -aG {group} $USER`, and log in again"),
        None => format!("run `sudo setfacl -m u:$USER:rw {}`", path.display()),
    }
}
