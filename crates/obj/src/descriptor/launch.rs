//! What the scalar registers hold when a wave starts.

use super::{Descriptor, Field};

/// A value that a launch puts into scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SgprContent {
    /// The buffer resource for scratch memory.
    PrivateSegmentBuffer,
    /// The address of the dispatch packet.
    DispatchPointer,
    /// The address of the queue.
    QueuePointer,
    /// The address of the kernel arguments.
    KernargPointer,
    /// The number of the dispatch.
    DispatchId,
    /// What the flat scratch register is set up from.
    FlatScratchInit,
    /// Bytes of scratch memory for a work-item.
    PrivateSegmentSize,
    /// Kernel arguments, from dword [`Field::UserSgprKernargPreloadOffset`] on.
    PreloadedArguments,
    /// The workgroup's position along x.
    WorkgroupIdX,
    /// The workgroup's position along y.
    WorkgroupIdY,
    /// The workgroup's position along z.
    WorkgroupIdZ,
    /// Whether this is the workgroup's first wave, and how many waves it has.
    WorkgroupInfo,
    /// The wave's offset in scratch memory.
    PrivateSegmentWaveOffset,
}

/// A run of scalar registers that a launch fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InitialSgprs {
    /// What they hold.
    pub content: SgprContent,
    /// The number of the first.
    pub first: u32,
    /// How many they are.
    pub count: u32,
}

/// In the order of their registers. Each takes this many registers times the field's value.
#[rustfmt::skip]
pub(super) const USER_SGPRS: &[(Field, SgprContent, u32)] = &[
    (Field::UserSgprPrivateSegmentBuffer, SgprContent::PrivateSegmentBuffer, 4),
    (Field::UserSgprDispatchPtr,          SgprContent::DispatchPointer,      2),
    (Field::UserSgprQueuePtr,             SgprContent::QueuePointer,         2),
    (Field::UserSgprKernargSegmentPtr,    SgprContent::KernargPointer,       2),
    (Field::UserSgprDispatchId,           SgprContent::DispatchId,           2),
    (Field::UserSgprFlatScratchInit,      SgprContent::FlatScratchInit,      2),
    (Field::UserSgprPrivateSegmentSize,   SgprContent::PrivateSegmentSize,   1),
    (Field::UserSgprKernargPreloadLength, SgprContent::PreloadedArguments,   1),
];

#[rustfmt::skip]
const SYSTEM_SGPRS: &[(Field, SgprContent, u32)] = &[
    (Field::SystemSgprWorkgroupIdX,                  SgprContent::WorkgroupIdX,             1),
    (Field::SystemSgprWorkgroupIdY,                  SgprContent::WorkgroupIdY,             1),
    (Field::SystemSgprWorkgroupIdZ,                  SgprContent::WorkgroupIdZ,             1),
    (Field::SystemSgprWorkgroupInfo,                 SgprContent::WorkgroupInfo,            1),
    (Field::SystemSgprPrivateSegmentWavefrontOffset, SgprContent::PrivateSegmentWaveOffset, 1),
];

impl Descriptor {
    /// The scalar registers that a launch fills: the user SGPRs from s0 on, and the system SGPRs
    /// from [`Field::UserSgprCount`] on. A GPU with architected SGPRs also puts the workgroup
    /// ids into trap registers, which is where compilers read them.
    pub fn initial_sgprs(&self) -> Vec<InitialSgprs> {
        let user_count = self.get(Field::UserSgprCount).unwrap_or(0);
        let mut runs = Vec::new();
        for (table, mut first) in [(USER_SGPRS, 0), (SYSTEM_SGPRS, user_count)] {
            for &(field, content, size) in table.iter().filter(|row| self.is_set(row.0)) {
                let count = size * self.get(field).unwrap_or(0);
                runs.push(InitialSgprs {
                    content,
                    first,
                    count,
                });
                first += count;
            }
        }
        runs
    }

    /// The first register that holds `content` at launch, if the kernel asks for it.
    pub fn initial_sgpr(&self, content: SgprContent) -> Option<u32> {
        let mut runs = self.initial_sgprs().into_iter();
        runs.find(|run| run.content == content).map(|run| run.first)
    }
}
