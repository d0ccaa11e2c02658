//! Lets loops use the processor's wider vectors. Rust never fuses or reorders arithmetic, so the results are the same.

/// Compiles an expression a second time, for AVX2. That holds only for the functions that are inlined into it.
macro_rules! widely {
    ($work:expr) => {
        $crate::analysis::attribution::wide::run(
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use widely;

#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has it.
        return unsafe { with_avx2(work) };
    }
    work()
}
