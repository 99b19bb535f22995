//! Finding bytes in a window, with the vector instructions that the processor has.

use wide::u8x16;

/// The bytes that one step looks at.
pub(crate) const WINDOW: usize = 64;

pub(crate) type Window = [u8; WINDOW];

pub(crate) trait Finder: Copy {
    /// A bit for each byte that is `first` or `second`.
    fn either(self, window: &Window, first: u8, second: u8) -> u64;

    #[inline(always)]
    fn line_ends(self, window: &Window) -> u64 {
        self.either(window, b'\n', b'\r')
    }

    /// Says that `text` is being read on from `position`.
    #[inline(always)]
    fn prefetch(self, _text: &[u8], _position: usize) {}
}

/// Whatever the build's target has in any case.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Finder for Portable {
    #[inline(always)]
    fn either(self, window: &Window, first: u8, second: u8) -> u64 {
        let mut found = 0;
        for (index, &chunk) in window.as_chunks::<16>().0.iter().enumerate() {
            let is = |byte| u8x16::from_array(chunk).simd_eq(u8x16::splat(byte));
            found |= u64::from((is(first) | is(second)).to_bitmask()) << (16 * index);
        }
        found
    }
}

/// Proof that the processor has AVX2, BMI1 and BMI2.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

#[cfg(target_arch = "x86_64")]
impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Avx2> {
        use std::arch::is_x86_feature_detected as has;
        (has!("avx2") && has!("bmi1") && has!("bmi2")).then_some(Avx2(()))
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "it halves the instructions for a line")]
impl Finder for Avx2 {
    #[inline(always)]
    fn either(self, window: &Window, first: u8, second: u8) -> u64 {
        use std::arch::x86_64::*;
        let mut found = 0;
        for (index, chunk) in window.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` proves AVX2, and the load takes the 32 bytes of `chunk`.
            let bits = unsafe {
                let bytes = _mm256_loadu_si256(chunk.as_ptr().cast());
                let firsts = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(first.cast_signed()));
                let seconds = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(second.cast_signed()));
                _mm256_movemask_epi8(_mm256_or_si256(firsts, seconds))
            };
            found |= u64::from(bits.cast_unsigned()) << (32 * index);
        }
        // Left to itself, the compiler turns the bits back into vectors, one byte at a time.
        // SAFETY: it does nothing.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) found, options(pure, nomem, nostack)) };
        found
    }

    /// The processor's own prefetching stops at the end of each page.
    #[inline(always)]
    fn prefetch(self, text: &[u8], position: usize) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const AHEAD: usize = 2048;
        // SAFETY: a prefetch reads nothing, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(text.as_ptr().wrapping_add(position + AHEAD).cast()) }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn each_finder_marks_just_the_two_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let window: Window = std::array::from_fn(|_| random.u8(..) & 0x83);
            let places = (0..WINDOW).filter(|&place| matches!(window[place], 1 | 0x82));
            let expected = places.fold(0, |bits, place| bits | 1 << place);
            assert_eq!(Portable.either(&window, 1, 0x82), expected);
            if let Some(finder) = Avx2::detect() {
                assert_eq!(finder.either(&window, 1, 0x82), expected);
            }
        }
    }
}
