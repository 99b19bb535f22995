//! The rules that are about one instruction, a descriptor or a path, and not about a pair.

use super::rule::{Rule, error, pedantic, warning};
use super::sources::*;

/// Defines each rule as a constant, and lists them all.
macro_rules! listed {
    ($($name:ident = $rule:expr;)*) => {
        $(pub(crate) const $name: Rule = $rule;)*
        pub(super) const ALL: &[Rule] = &[$($name),*];
    };
}

listed! {
    REGISTER_NOT_GRANTED   = error("register-range", "not-granted", DESCRIPTORS);
    SGPR_AMONG_SPECIAL     = warning("register-range", "among-special-sgprs", DESCRIPTORS);
    INITIAL_SGPRS          = warning("register-range", "initial-sgprs", "LLVM's AMDGPUUsage, \"Initial Kernel Execution State\"");
    VGPR_IS_AGPR           = error("register-accumulator", "vgpr-is-an-agpr", DESCRIPTORS);
    VGPR_AMONG_AGPRS       = warning("register-accumulator", "vgpr-among-agprs", DESCRIPTORS)
                                 .because("no AGPR that the kernel names shares its place");
    BANKS_DIFFER           = warning("register-bank", "banks-differ", "CDNA5 manual, S_SET_VGPR_MSB");

    PAST_ARGUMENTS         = error("kernarg-range", "past-the-arguments", DESCRIPTORS);
    IN_ARGUMENT_PADDING    = warning("kernarg-range", "in-their-padding", DESCRIPTORS);
    PRELOAD_ENTRY          = error("kernarg-preload", "second-entry", PRELOADING);
    PRELOAD_SKIPS_WORK     = warning("kernarg-preload", "skipped-work", PRELOADING)
                                 .because("only firmware that preloads arguments starts there");

    TOO_MUCH_LDS           = error("descriptor", "lds-size", DESCRIPTORS);
    MISALIGNED             = error("descriptor", "entry-alignment", DESCRIPTORS);
    MAYBE_MISALIGNED       = warning("descriptor", "section-alignment", DESCRIPTORS);

    CONTRADICTION          = error("metadata", "contradiction", METADATA);
    DIFFERENCE             = warning("metadata", "difference", METADATA);
    NO_DESCRIPTOR          = error("metadata", "no-descriptor", METADATA);
    NOT_LISTED             = warning("metadata", "not-listed", METADATA);

    SHIFT_BY_LAST_VGPR     = error("hardware-fault", "shift-by-last-vgpr", "LLVM's workaround (fixShift64HighRegBug)");
    SHORT_FP8_CONVERSION   = warning("hardware-fault", "short-fp8-conversion", "LLVM's workaround (cvt-fp8-vop1-bug)");
    FEW_INITIAL_SGPRS      = warning("hardware-fault", "few-initial-sgprs", "LLVM's workaround (user-sgpr-init16-bug)");
    MAD_WRITES_FACTOR      = warning("hardware-fault", "mad-writes-factor", "LLVM's workaround (mad-intra-fwd-bug)");
    CONSTANT_ADDEND        = pedantic("hardware-fault", "constant-addend", "LLVM's workaround (mfma-inline-literal-bug)");
    NEGATIVE_SCRATCH       = warning("hardware-fault", "negative-scratch-offset", "LLVM's workaround (negative-scratch-offset-bug)");
    UNALIGNED_SCRATCH      = warning("hardware-fault", "unaligned-scratch-offset", "LLVM's workaround (negative-unaligned-scratch-offset-bug)");
    BRANCH_BY_3F           = warning("hardware-fault", "branch-by-0x3f", "LLVM's workaround (offset-3f-bug)");

    RUNS_OFF               = error("flow-runs-off", "runs-off", PROGRAM_FLOW);
    BAD_TARGET             = error("flow-target", "no-instruction-there", PROGRAM_FLOW);
    UNKNOWN_WORD           = error("flow-unknown", "unknown-word", "every manual's chapter \"Microcode Formats\"");
    UNKNOWN_JUMP           = warning("flow-unknown", "unknown-jump", OWN);

    NEEDLESS_WAIT          = warning("advice-wait", "needless-wait", OWN);
    NEEDLESS_NOP           = warning("advice-nop", "needless-nop", OWN);
    BAD_PERMISSION         = warning("allow-comment", "allows-nothing", OWN);
}
