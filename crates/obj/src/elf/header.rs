//! How the ELF header states a target: the ABI version and `e_flags`.

use std::fmt;

use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Gpu, Target};

const OS_ABI_HSA: u8 = 64;
const OS_ABI_PAL: u8 = 65;
const OS_ABI_MESA: u8 = 66;

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;
/// Every generic target is at its first version.
const GENERIC_VERSION: u32 = 1;
/// The values of a two-bit setting, in order.
const SETTINGS: [Setting; 4] = [
    Setting::Unsupported,
    Setting::Any,
    Setting::Off,
    Setting::On,
];
/// ABI version 0 is code object version 2.
const FIRST_CODE_OBJECT_VERSION: u8 = 2;

/// The fields of the ELF header that say what the code is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

impl Identity {
    pub fn of(target: &Target) -> Identity {
        let bits = |setting| {
            SETTINGS
                .iter()
                .take_while(|&&other| other != setting)
                .count() as u32
        };
        let mut flags = u32::from(target.gpu.elf_machine())
            | bits(target.xnack) << XNACK_SHIFT
            | bits(target.sramecc) << SRAMECC_SHIFT;
        if target.gpu.is_generic() && target.code_object_version >= 6 {
            flags |= GENERIC_VERSION << GENERIC_VERSION_SHIFT;
        }
        Identity {
            os_abi: OS_ABI_HSA,
            abi_version: target
                .code_object_version
                .saturating_sub(FIRST_CODE_OBJECT_VERSION),
            flags,
        }
    }

    pub fn machine(self) -> u8 {
        self.flags as u8
    }

    pub fn code_object_version(self) -> u8 {
        self.abi_version.saturating_add(FIRST_CODE_OBJECT_VERSION)
    }

    pub fn require_descriptors(self) -> Result<(), String> {
        let what = match self.os_abi {
            OS_ABI_HSA if self.code_object_version() > FIRST_CODE_OBJECT_VERSION => return Ok(()),
            OS_ABI_HSA => "code object version 2",
            OS_ABI_PAL => "code for the PAL graphics runtime",
            OS_ABI_MESA => "code for Mesa",
            _ => "code for another system than HSA",
        };
        Err(format!(
            "{what} is not supported, since it describes kernels in another way; \
             `wavesmith dis` prints its code"
        ))
    }

    /// What suits the code of both, if anything does: a setting of "any" gives way to the other.
    pub fn combine(self, other: Identity) -> Option<Identity> {
        let (mut ours, mut theirs) = (self.flags, other.flags);
        for shift in [XNACK_SHIFT, SRAMECC_SHIFT]
            .into_iter()
            .filter(|_| self.code_object_version() >= 4)
        {
            let mask = 3 << shift;
            match (setting(ours, shift), setting(theirs, shift)) {
                (Setting::Any, _) => ours = ours & !mask | theirs & mask,
                (Setting::On | Setting::Off, Setting::Any) => theirs = theirs & !mask | ours & mask,
                _ => {}
            }
        }
        (ours == theirs && self.abi_version == other.abi_version).then_some(Identity {
            flags: ours,
            ..self
        })
    }

    /// The target, if the GPU is a known one.
    pub fn target(self) -> Option<Target> {
        let gpu = Gpu::from_elf_machine(self.machine())?;
        let mut target = Target::new(gpu);
        target.code_object_version = self.code_object_version();
        if target.code_object_version >= 4 {
            target.xnack = setting(self.flags, XNACK_SHIFT);
            target.sramecc = setting(self.flags, SRAMECC_SHIFT);
            // LLVM 23 and later leave out the xnack that a target id cannot choose. It is there.
            if gpu.has(Capability::FixedTargetId) && target.xnack == Setting::Unsupported {
                target.xnack = Setting::Any;
            }
        } else {
            // Older code objects have one bit for each, which cannot say "any".
            let setting =
                |capability, shift: u32| match (gpu.has(capability), self.flags >> shift & 1) {
                    (false, _) => Setting::Unsupported,
                    (true, 0) => Setting::Off,
                    (true, _) => Setting::On,
                };
            target.xnack = setting(Capability::Xnack, XNACK_SHIFT);
            target.sramecc = setting(Capability::Sramecc, XNACK_SHIFT + 1);
        }
        Some(target)
    }
}

/// The `e_flags` that LLVM 22 writes for `target`.
pub fn flags_for(target: &Target) -> u32 {
    Identity::of(target).flags
}

fn setting(flags: u32, shift: u32) -> Setting {
    SETTINGS[(flags >> shift & 3) as usize]
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            Some(target) if self.code_object_version() < 4 || flags_for(&target) == self.flags => {
                write!(out, "{target}")?;
            }
            Some(target) => write!(out, "{target} with the ELF flags {:#x}", self.flags)?,
            None => write!(out, "the ELF flags {:#x}", self.flags)?,
        }
        write!(out, " (code object version {})", self.code_object_version())
    }
}
