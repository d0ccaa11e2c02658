//! macOS: the Finder names a clicked file in an Apple event, and only to an application's bundle.

#![allow(unsafe_code)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use eframe::egui;
use objc2::rc::Retained;
use objc2::runtime::NSObject;
use objc2::{AnyThread, define_class, msg_send, sel};
use objc2_foundation::{NSAppleEventDescriptor, NSAppleEventManager, NSNotification, NSNotificationCenter, ns_string};

use crate::chart::write_whole;

const PROPERTIES: &str = include_str!("../../../../assets/Info.plist");
const CORE_EVENT: u32 = u32::from_be_bytes(*b"aevt");
const OPEN_DOCUMENTS: u32 = u32::from_be_bytes(*b"odoc");
const DIRECT_OBJECT: u32 = u32::from_be_bytes(*b"----");

static CLICKED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static WINDOW: OnceLock<egui::Context> = OnceLock::new();

define_class!(
    // SAFETY: `NSObject` asks nothing of a subclass, and this one has no `Drop`.
    #[unsafe(super(NSObject))]
    #[name = "KernscopeOpener"]
    struct Opener;

    impl Opener {
        /// AppKit sets its own handler just before this, and delivers the file that started the program just after.
        #[unsafe(method(willFinishLaunching:))]
        fn will_finish_launching(&self, _: &NSNotification) {
            let events = NSAppleEventManager::sharedAppleEventManager();
            // SAFETY: the method below has a handler's type.
            unsafe {
                events.setEventHandler_andSelector_forEventClass_andEventID(self, sel!(open:reply:), CORE_EVENT, OPEN_DOCUMENTS);
            }
        }

        #[unsafe(method(open:reply:))]
        fn open(&self, event: &NSAppleEventDescriptor, _reply: Option<&NSAppleEventDescriptor>) {
            CLICKED.lock().unwrap_or_else(PoisonError::into_inner).extend(files_of(event));
            WINDOW.get().inspect(|window| window.request_repaint());
        }
    }
);

fn files_of(event: &NSAppleEventDescriptor) -> Vec<PathBuf> {
    let Some(list) = event.paramDescriptorForKeyword(DIRECT_OBJECT) else { return Vec::new() };
    // One file may come alone, and a list counts from 1.
    let items = match list.numberOfItems() {
        0 => vec![list],
        count => (1..=count).filter_map(|index| list.descriptorAtIndex(index)).collect(),
    };
    items.iter().filter_map(|item| item.fileURLValue()?.to_file_path()).collect()
}

pub fn with_window(show: impl FnOnce() -> eframe::Result) -> eframe::Result {
    // SAFETY: `init` is that of `NSObject`.
    let opener: Retained<Opener> = unsafe { msg_send![Opener::alloc(), init] };
    let launching = ns_string!("NSApplicationWillFinishLaunchingNotification");
    let notices = NSNotificationCenter::defaultCenter();
    // SAFETY: the method takes a notification.
    unsafe { notices.addObserver_selector_name_object(&opener, sel!(willFinishLaunching:), Some(launching), None) };
    // Neither the centre nor the event manager keeps it alive.
    std::mem::forget(opener);
    show()
}

pub fn clicked_files(window: &egui::Context) -> Vec<PathBuf> {
    WINDOW.get_or_init(|| window.clone());
    std::mem::take(&mut CLICKED.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The bundle only starts `program`, so it follows an upgrade.
pub fn install(program: &Path) -> Result<String> {
    if let Some(bundle) = program.ancestors().find(|folder| folder.ends_with("kernscope.app")) {
        return Ok(format!("kernscope is an application already: {}", bundle.display()));
    }
    let bundle = std::env::home_dir().context("there is no home folder")?.join("Applications/kernscope.app");
    let folder = bundle.join("Contents/MacOS");
    let starter = folder.join("kernscope");
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_quote(&program.to_string_lossy())?);
    fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    write_whole(&bundle.join("Contents/Info.plist"), PROPERTIES.as_bytes())?;
    write_whole(&starter, script.as_bytes())?;
    fs::set_permissions(&starter, Permissions::from_mode(0o755))?;
    Ok(format!("kernscope is now {}. Once it has been opened, a double click opens a .kscope file", bundle.display()))
}
