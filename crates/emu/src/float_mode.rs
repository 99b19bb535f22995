//! The host thread's rounding and flush-to-zero modes.
//!
//! A program that calls the emulator may have changed them, and a new thread inherits them.

#![expect(unsafe_code)]

/// While it lives, the thread has the default modes. Then it gets its own back, and its flags.
pub struct DefaultFloatMode(control::Word);

impl DefaultFloatMode {
    pub fn enter() -> DefaultFloatMode {
        DefaultFloatMode(control::replace(control::DEFAULT))
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        control::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
pub mod control {
    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;

    pub fn replace(new: Word) -> Word {
        let mut old = 0;
        // SAFETY: it touches only MXCSR and the two words. `new` is the default or came from there.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new, options(nostack));
        }
        old
    }
}

#[cfg(target_arch = "aarch64")]
pub mod control {
    pub type Word = u64;
    pub const DEFAULT: Word = 0;

    pub fn replace(new: Word) -> Word {
        let old;
        // SAFETY: it touches only FPCR. `new` is the default or came from there.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack));
        }
        old
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod control {
    pub type Word = ();
    pub const DEFAULT: Word = ();

    pub fn replace((): Word) {}
}
