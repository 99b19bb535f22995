//! The documents that several rules rest on.

pub(super) const COUNTERS: &str = "Vega, CDNA1-4 and RDNA1-2 manuals, 4.4; RDNA3 manual, 5.6";
pub(super) const GFX12_COUNTERS: &str = "RDNA4 and CDNA5 manuals, 5.7.1";
pub(super) const GFX12_CASES: &str = "RDNA4 and CDNA5 manuals, 5.7.2";
pub(super) const CDNA5_CASES: &str = "CDNA5 manual, 5.7.2";
pub(super) const WAIT_STATES: &str = "Vega and CDNA1-4 manuals, 4.5";
pub(super) const CDNA3_WAIT_STATES: &str = "CDNA3 and CDNA4 manuals, 4.5";
pub(super) const CDNA1_MATRIX: &str = "CDNA1 manual, 7.2";
pub(super) const CDNA2_MATRIX: &str = "CDNA2 manual, 7.2";
pub(super) const CDNA3_MATRIX: &str = "CDNA3 manual, 7.5";
pub(super) const CDNA4_MATRIX: &str = "CDNA4 manual, 7.6";
pub(super) const MATRIX: &str = "CDNA2 manual, 7.2; CDNA3 manual, 7.5; CDNA4 manual, 7.6";
pub(super) const LATE_MATRIX: &str = "CDNA3 manual, 7.5; CDNA4 manual, 7.6";
pub(super) const CDNA5_WMMA: &str = "CDNA5 manual, 7.12.1, with the counts of LLVM's code";
pub(super) const LLVM_WAITS: &str = "the waits that LLVM inserts (SIInsertWaitcnts)";
pub(super) const LLVM_NOPS: &str = "the padding that LLVM inserts (GCNHazardRecognizer)";
pub(super) const LATER_LLVM_NOPS: &str = "the padding that LLVM inserts after release 22";
pub(super) const LLVM_SGPRS: &str = "the waits that LLVM inserts (AMDGPUWaitSGPRHazards)";
pub(super) const MEMORY_MODEL: &str = "LLVM's AMDGPUUsage, \"Memory Model\"";
pub(super) const DESCRIPTORS: &str = "LLVM's AMDGPUUsage, \"Kernel Descriptor\"";
pub(super) const METADATA: &str = "LLVM's AMDGPUUsage, \"Code Object V3 Metadata\"";
pub(super) const PRELOADING: &str = "LLVM's AMDGPUUsage, \"Preloaded Kernel Arguments\"";
pub(super) const PROGRAM_FLOW: &str = "every manual's chapter \"Program Flow Control\"";
pub(crate) const OWN: &str = "wavesmith's own";
