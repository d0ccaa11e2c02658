//! Turns features on in a device's chain of structures, without writing to the program's memory, which may be read-only.

use crate::collector::sys;
use crate::collector::vulkan::abi::Head;

/// More than any structure that extends a device takes.
const ROOM: usize = 64;
const HEAD_WORDS: usize = size_of::<Head>() / 8;

/// A structure of any kind, with whatever followed it in memory.
#[repr(C)]
struct Structure {
    head: Head,
    /// In a structure of features, each is one of these.
    fields: [u32; 2 * (ROOM - HEAD_WORDS)],
}

/// Owns the structures that it has put into a chain, so it must outlive the chain's use.
#[derive(Default)]
pub struct Patches(Vec<*mut Structure>);

impl Patches {
    fn keep(&mut self, structure: Structure) -> *mut Structure {
        let kept = Box::into_raw(Box::new(structure));
        self.0.push(kept);
        kept
    }

    /// Puts a structure that has one feature, which is on, at the front.
    pub fn add(&mut self, root: &mut Head, kind: u32) {
        let mut structure = Structure { head: Head { kind, next: root.next }, fields: [0; _] };
        structure.fields[0] = 1;
        root.next = self.keep(structure).cast();
    }

    /// Turns on a feature of the structure of `kind`, by its place. Returns whether it is on, or `None` if the chain has
    /// no such structure.
    ///
    /// Those before it must be copied too, to lead to the changed one. Their sizes are not known, so each copy takes
    /// all that could be part of it.
    pub fn turn_on(&mut self, root: &mut Head, kind: u32, feature: usize) -> Option<bool> {
        let chain: Vec<*const Head> = root.chain().collect();
        // SAFETY: every structure of a chain begins with a head, and its kind says that it has this feature.
        let (place, is_on) = unsafe {
            let place = chain.iter().position(|&link| (*link).kind == kind)?;
            (place, *chain[place].add(1).cast::<u32>().add(feature) != 0)
        };
        if is_on {
            return Some(true);
        }
        let Some(mut copies) = chain[..=place].iter().map(|&link| copy(link)).collect::<Option<Vec<_>>>() else {
            return Some(false);
        };
        copies[place].fields[feature] = 1;
        root.next = copies[place].head.next;
        for mut structure in copies.into_iter().rev() {
            structure.head.next = root.next;
            root.next = self.keep(structure).cast();
        }
        Some(true)
    }
}

fn copy(link: *const Head) -> Option<Structure> {
    let mut words = [0; ROOM];
    let bytes = sys::read_up_to_fault(link.expose_provenance(), &mut words);
    // SAFETY: any words are a valid structure.
    (bytes >= size_of::<Head>()).then(|| unsafe { std::mem::transmute::<[u64; ROOM], Structure>(words) })
}

impl Drop for Patches {
    fn drop(&mut self) {
        // SAFETY: each came from a box.
        self.0.drain(..).for_each(|kept| drop(unsafe { Box::from_raw(kept) }));
    }
}
