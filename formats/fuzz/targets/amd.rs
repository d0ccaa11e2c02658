#![no_main]

use kernscope_fuzz::{contains, exercise};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    exercise(bytes, ["Kernel_Name", "KernelName", "rocp", "EID", "Method"].iter().any(|word| contains(bytes, word)))
});
