//! The directives that describe kernels to the HSA runtime. Unlike most, they are lower case only.

mod kernel;
mod target;
mod yaml_block;

use std::ops::Range;

use wavesmith_base::Cursor;
use wavesmith_obj::descriptor::{self, Field};
use wavesmith_obj::elf::Note;
use wavesmith_obj::metadata;

use crate::assembler::Assembler;
use crate::lexer;
use crate::report::{Mistake, Outcome, quoted};
pub(crate) use kernel::finish;
pub(crate) use target::{ELF_FLAGS_SYMBOL, elf_flags};
use yaml_block::YamlBlock;

#[derive(Default)]
pub(crate) struct State {
    unfinished: Vec<kernel::Unfinished>,
    /// Whether the target line is spelt as only later versions of LLVM spell it.
    is_for_later_llvm: bool,
}

/// Reads what follows a directive's name, which stands at the range.
type Reader = fn(&mut Assembler<'_>, Range<usize>, &mut Cursor<'_>) -> Outcome;

const DIRECTIVES: &[(&str, Reader)] = &[
    (".amdgcn_target", target::directive),
    (".amdhsa_code_object_version", code_object_version),
    (kernel::START, kernel::block),
    (yaml_block::START, metadata_block),
    (".amdgpu_lds", lds_symbol),
];

/// A directive of another ABI than ours.
struct Foreign {
    name: &'static str,
    /// What closes it, if it begins a block.
    end: Option<&'static str>,
    why: &'static str,
    help: &'static str,
}

const VERSION_2: &str = "is obsolete: it belongs to code object version 2";
const LINK_TIME: &str = "is not implemented: it leaves registers and LDS to a later LLVM's linker";
const PAL: &str = "is for the PAL graphics runtime, and wavesmith builds only for HSA";

#[rustfmt::skip]
const FOREIGN: &[Foreign] = &[
    Foreign { name: ".hsa_code_object_version", end: None, why: VERSION_2, help: "remove it, or use `.amdhsa_code_object_version`" },
    Foreign { name: ".hsa_code_object_isa",     end: None, why: VERSION_2, help: "remove it, or use `.amdgcn_target`" },
    Foreign { name: ".amd_amdgpu_isa",          end: None, why: VERSION_2, help: "remove it, or use `.amdgcn_target`" },
    Foreign { name: ".amdgpu_hsa_kernel",       end: None, why: VERSION_2, help: "use `.type NAME,@function` and an `.amdhsa_kernel` block" },
    Foreign { name: ".amd_kernel_code_t",       end: Some(".end_amd_kernel_code_t"),       why: VERSION_2, help: "use an `.amdhsa_kernel` block in `.rodata`" },
    Foreign { name: ".amd_amdgpu_hsa_metadata", end: Some(".end_amd_amdgpu_hsa_metadata"), why: VERSION_2, help: "use `.amdgpu_metadata`, which has other keys" },
    Foreign { name: ".amdgpu_info",             end: Some(".end_amdgpu_info"),             why: LINK_TIME, help: "compile without `-amdgpu-enable-object-linking`" },
    Foreign { name: ".amd_amdgpu_pal_metadata", end: None,                                 why: PAL,       help: "use `.amdgpu_metadata`" },
    Foreign { name: ".amdgpu_pal_metadata",     end: Some(".end_amdgpu_pal_metadata"),     why: PAL,       help: "use `.amdgpu_metadata`" },
];

/// Reads the directive `name`, which stands at `at`, if it is one of these.
pub(crate) fn directive(
    asm: &mut Assembler<'_>,
    name: &[u8],
    at: Range<usize>,
    cursor: &mut Cursor<'_>,
) -> Option<Outcome> {
    match DIRECTIVES.iter().find(|row| row.0.as_bytes() == name) {
        Some((_, read)) => Some(read(asm, at, cursor)),
        None => misplaced(name, at, cursor).map(Err),
    }
}

#[cold]
fn misplaced(name: &[u8], at: Range<usize>, cursor: &mut Cursor<'_>) -> Option<Mistake> {
    let mistake = |code, why: &str| Mistake::new(at, code, format!("{} {why}", quoted(name)));
    if let Some(foreign) = FOREIGN.iter().find(|row| row.name.as_bytes() == name) {
        // Each line of the block would be another error.
        let find = |end: &str| memchr::memmem::find(lexer::rest(cursor), end.as_bytes());
        cursor.advance(foreign.end.and_then(find).unwrap_or(0));
        return Some(mistake("other-abi", foreign.why).with_help(foreign.help));
    }
    let is_in_kernel = name == kernel::END.as_bytes() || Field::from_directive(name).is_some();
    let block = match is_in_kernel {
        true => kernel::START,
        false => (name == yaml_block::END.as_bytes()).then_some(yaml_block::START)?,
    };
    let why = format!("can only stand inside an `{block}` block");
    Some(mistake("syntax", &why))
}

fn code_object_version(
    asm: &mut Assembler<'_>,
    _: Range<usize>,
    cursor: &mut Cursor<'_>,
) -> Outcome {
    let start = cursor.position();
    let version = asm.absolute(cursor)? as u32;
    asm.target = asm
        .target
        .with_code_object_version(version)
        .map_err(|cause| {
            Mistake::new(
                lexer::since(start, cursor),
                "out-of-range",
                cause.to_string(),
            )
        })?;
    Ok(())
}

fn metadata_block(asm: &mut Assembler<'_>, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
    const CODE: &str = "metadata";
    let Some(block) = YamlBlock::read(cursor) else {
        return Err(Mistake::new(
            at,
            CODE,
            format!("this block has no `{}`", yaml_block::END),
        ));
    };
    cursor.skip_blanks();
    let note = metadata::yaml_to_note(&block.yaml).map_err(|fault| {
        let word_at =
            |start| start..start + lexer::word(&mut Cursor::new(cursor.text(), start)).len();
        Mistake::new(
            block.source_position(fault.offset).map_or(at, word_at),
            CODE,
            fault.message,
        )
    })?;
    Note::metadata(&note).append_to(asm.note_section());
    Ok(())
}

/// `.amdgpu_lds NAME, SIZE[, ALIGNMENT]`
fn lds_symbol(asm: &mut Assembler<'_>, _: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
    const DEFAULT_ALIGNMENT: u64 = 4;
    const MAX_ALIGNMENT: u64 = 1 << 30;
    let start = cursor.position();
    let symbol = asm.symbols.named(&lexer::symbol_name(cursor)?);
    let name = lexer::since(start, cursor);
    lexer::comma(cursor)?;
    let (gpu, start) = (asm.target.gpu, cursor.position());
    let (size, most) = (asm.absolute(cursor)?, descriptor::max_lds_size(gpu));
    if !(0..=most.into()).contains(&size) {
        let message = format!("the size is {size}, but {gpu} has at most {most} bytes of LDS");
        return Err(Mistake::new(
            lexer::since(start, cursor),
            "out-of-range",
            message,
        ));
    }
    let mut alignment = DEFAULT_ALIGNMENT;
    if cursor.eat(b',') {
        let start = cursor.position();
        alignment = asm.absolute(cursor)? as u64;
        if !alignment.is_power_of_two() || alignment > MAX_ALIGNMENT {
            let message = format!("the alignment must be a power of two up to {MAX_ALIGNMENT}");
            return Err(Mistake::new(
                lexer::since(start, cursor),
                "out-of-range",
                message,
            ));
        }
    }
    asm.define_common(symbol, size as u64, alignment, true, name)
}
