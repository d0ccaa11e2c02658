#![no_main]

use kernscope_fuzz::exercise;
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    exercise(bytes, bytes.starts_with(&[0, 0, 1, 0]) || bytes.starts_with(&[4, 0, 0, 0]))
});
