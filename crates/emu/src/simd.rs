//! Host vector instructions, chosen at run time.
//!
//! Loops over lanes are plain Rust. [`Simd::run`] has the compiler build such a loop once for each
//! set of instructions, so the portable path is the same source.

/// The widest vector instructions that this processor has. Only [`Simd::detect`] names a level,
/// which is what makes running it sound.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// Whatever the build's target has in any case.
    pub const PORTABLE: Simd = Simd(Level::Portable);

    /// The best level of this processor.
    pub fn detect() -> Simd {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                let wide =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return Simd(if wide { Level::Avx512 } else { Level::Avx2 });
            }
        }
        Simd::PORTABLE
    }

    /// Every level that this processor has.
    #[cfg(test)]
    pub fn available() -> Vec<Simd> {
        let best = Simd::detect();
        #[cfg(target_arch = "x86_64")]
        if matches!(best.0, Level::Avx512) {
            return vec![Simd::PORTABLE, Simd(Level::Avx2), best];
        }
        vec![Simd::PORTABLE, best]
    }

    /// Calls `work`, which must be `#[inline(always)]` down to its loops. It gets its data as
    /// arguments because only then does the compiler know that the two do not overlap.
    #[inline(always)]
    #[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
    pub fn run<I: ?Sized, O: ?Sized, R>(
        self,
        input: &I,
        output: &mut O,
        work: impl FnOnce(&I, &mut O) -> R,
    ) -> R {
        match self.0 {
            Level::Portable => portable(input, output, work),
            // SAFETY: `detect` chose this level only after finding each of its features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2(input, output, work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512(input, output, work) },
        }
    }
}

macro_rules! level {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        fn $name<I: ?Sized, O: ?Sized, R>(
            input: &I,
            output: &mut O,
            work: impl FnOnce(&I, &mut O) -> R,
        ) -> R {
            work(input, output)
        }
    };
}

level!(
    #[inline(never)]
    portable
);
level!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    avx2
);
level!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
    avx512
);
