//! What the source says of its own target.

use std::ops::Range;

use wavesmith_base::Cursor;
use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Target};
use wavesmith_obj::elf;

use crate::assembler::Assembler;
use crate::lexer;
use crate::report::{Mistake, Outcome, quoted};

/// A constant that gives the ELF flags outright, for those that no target id spells. It is no
/// directive, so that clang takes the source too.
pub(crate) const ELF_FLAGS_SYMBOL: &str = ".Lwavesmith.elf_flags";

/// `.amdgcn_target`
pub(super) fn directive(
    asm: &mut Assembler<'_>,
    _: Range<usize>,
    cursor: &mut Cursor<'_>,
) -> Outcome {
    let start = cursor.position();
    let (stated, actual) = (lexer::string(cursor)?, asm.target.isa_name());
    if stated == actual.as_bytes() {
        return Ok(());
    }
    let name = String::from_utf8_lossy(&stated);
    let help = match Target::from_isa_name(&name) {
        Ok(target) if Target::is_later_spelling(&name) && agree(target, asm.target) => {
            follow_later_llvm(asm, target);
            return Ok(());
        }
        Ok(target) if target.isa_name() == actual => "it must be spelt just so".into(),
        Ok(target) => format!("assemble it with `-mcpu={target}`"),
        Err(cause) => cause.to_string(),
    };
    let message = format!(
        "the source is for {}, but the target is `{actual}`",
        quoted(&stated)
    );
    Err(Mistake::new(lexer::since(start, cursor), "target-mismatch", message).with_help(help))
}

/// Whether `stated` has the GPU and every setting that was asked for.
fn agree(stated: Target, asked: Target) -> bool {
    stated.gpu == asked.gpu
        && [Setting::Any, stated.xnack].contains(&asked.xnack)
        && [Setting::Any, stated.sramecc].contains(&asked.sramecc)
}

/// After LLVM 22 the line chooses the settings, and registers have halves wherever the GPU has them.
fn follow_later_llvm(asm: &mut Assembler<'_>, stated: Target) {
    (asm.target.xnack, asm.target.sramecc) = (stated.xnack, stated.sramecc);
    asm.target.true16 = stated.gpu.has(Capability::True16);
    asm.hsa.is_for_later_llvm = true;
}

/// The flags for the object's header.
pub(crate) fn elf_flags(asm: &Assembler<'_>) -> u32 {
    let symbol = asm.symbols.names.find(ELF_FLAGS_SYMBOL.as_bytes());
    if let Some(flags) = symbol.and_then(|name| asm.symbols.constant(name)) {
        return flags as u32;
    }
    let mut target = asm.target;
    // Where a target id cannot choose xnack, later versions do not count it as a setting at all.
    let is_fixed = target.gpu.has(Capability::FixedTargetId) && target.xnack == Setting::Any;
    if asm.hsa.is_for_later_llvm && is_fixed {
        target.xnack = Setting::Unsupported;
    }
    elf::flags_for(&target)
}
