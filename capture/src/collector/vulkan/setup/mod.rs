//! The making of instances and devices, to which the layer adds the extensions and features that it needs.

pub mod creation;
mod features;
mod gpu;
pub mod instance;

use super::abi::{Head, Link, LoaderInfo};

/// Takes this layer's link from the loader's list, which leaves the next layer's at its front.
fn take_link<const KIND: u32>(head: &Head) -> Option<Link> {
    // SAFETY: the loader made these structures, and has each layer change them so.
    unsafe {
        let info = head.all::<LoaderInfo<KIND>>().find(|&info| (*info).function == 0)?.cast_mut();
        let link = *(*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}
