//! How the ELF header states a target: the ABI version and `e_flags`.

use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Gpu, Target};

pub(crate) const OS_ABI_HSA: u8 = 64;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// The target, if the GPU is a known one.
    pub fn target(self) -> Option<Target> {
        let gpu = Gpu::from_elf_machine(self.machine())?;
        let mut target = Target::new(gpu);
        target.code_object_version = self.code_object_version();
        if target.code_object_version >= 4 {
            let setting = |shift: u32| SETTINGS[(self.flags >> shift & 3) as usize];
            target.xnack = setting(XNACK_SHIFT);
            target.sramecc = setting(SRAMECC_SHIFT);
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
