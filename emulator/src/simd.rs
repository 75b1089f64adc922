//! Compiles a piece of code a second time for AVX2, and chooses at run time.

#![allow(unsafe_code)]

/// Proof that the processor has the features that [`Avx2::run`] uses.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Avx2> {
        use std::arch::is_x86_feature_detected as has;
        (has!("avx2") && has!("fma") && has!("bmi1") && has!("lzcnt") && has!("popcnt")).then_some(Avx2(()))
    }

    /// Only what is inlined into `work` gets the features.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,bmi1,lzcnt,popcnt")]
        fn with_features<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: only `detect` makes an `Avx2`.
        unsafe { with_features(work) }
    }
}
