//! Assembling, linking, bundling and looking into files.

use std::ffi::c_char;

use wavesmith::binary::{Binary, DisassemblyOptions};
use wavesmith::flags::ClangFlags;
use wavesmith::obj::bundle::{self, EntryId};
use wavesmith::obj::link;
use wavesmith::{BuildOptions, Diagnostic, Target, asm, check};

use super::result::{Failure, plain, run_job, wavesmith_result};
use super::{read, wavesmith_input, wavesmith_status};
use crate::pointers::{self, BadArgument};

unsafe fn parse_flags(flags: *const *const c_char) -> Result<ClangFlags, Failure> {
    Ok(ClangFlags::parse(pointers::words(flags))?)
}

fn target_of(flags: &ClangFlags, name: Option<&str>) -> Result<Option<Target>, Failure> {
    Ok(flags.gpu(name)?.map(|gpu| flags.target(gpu)).transpose()?)
}

/// The names and bytes of one input or more.
unsafe fn read_all<'a>(
    inputs: *const wavesmith_input,
    count: usize,
) -> Result<Vec<(&'a str, &'a [u8])>, BadArgument> {
    match pointers::array(inputs, count)? {
        [] => Err(BadArgument),
        inputs => inputs.iter().map(|input| read(input)).collect(),
    }
}

/// Assembles and links `source` into a code object.
///
/// `target` is a target id such as "gfx942:xnack-", or null for that of the source's
/// `.amdgcn_target` line. Here and below, `flags` is null or an array that ends in null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_build(
    source: *const wavesmith_input,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, text), flags) = (read(source)?, parse_flags(flags)?);
        let assembler = flags.assembler_for(pointers::optional_text(target)?, text)?;
        let mut options = BuildOptions::new(assembler.target);
        (options.name, options.assembler) = (name.into(), assembler);
        options.linker = flags.linker()?;
        let built = wavesmith::build_with(text, &options)?;
        Ok((built.code_object, flags.warnings.accept(built.warnings)?))
    })
}

/// Assembles `source` into an object, to be linked later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_assemble(
    source: *const wavesmith_input,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, text), flags) = (read(source)?, parse_flags(flags)?);
        let options = flags.assembler_for(pointers::optional_text(target)?, text)?;
        let assembly = asm::assemble(name, text, &options)?;
        Ok((assembly.object, flags.warnings.accept(assembly.warnings)?))
    })
}

/// Whether `target` accepts the assembly `line`: WAVESMITH_OK, or else WAVESMITH_ERROR_INPUT.
/// An unknown target or flag is WAVESMITH_ERROR_ARGUMENT, so that it cannot pass for a "no".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_accepts(
    line: *const c_char,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let line = pointers::optional_bytes(line).ok_or(BadArgument)?;
        let flags = parse_flags(flags).map_err(|_| BadArgument)?;
        let options = flags.assembler_for(Some(pointers::text(target)?), line);
        let assembly = asm::assemble("<line>", line, &options.map_err(|_| BadArgument)?)?;
        Ok((Vec::new(), flags.warnings.accept(assembly.warnings)?))
    })
}

/// Links `count` objects and archives into a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_link(
    inputs: *const wavesmith_input,
    count: usize,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let (inputs, flags) = (read_all(inputs, count)?, parse_flags(flags)?);
        let inputs = inputs
            .iter()
            .map(|(name, bytes)| link::Input::new(name, bytes));
        let options = flags.linker()?;
        let linked = link::link(&Vec::from_iter(inputs), &options)?;
        Ok((
            linked.to_vec(),
            flags.warnings.accept(linked.warnings().to_vec())?,
        ))
    })
}

/// Packs `count` code objects, each for another target, into an offload bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_bundle(
    code_objects: *const wavesmith_input,
    count: usize,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let mut entries = vec![(EntryId::host(), &[][..])];
        for (name, bytes) in read_all(code_objects, count)? {
            entries.push((EntryId::for_code_object(name, bytes)?, bytes));
        }
        plain(bundle::write(&entries, &parse_flags(flags)?.bundler()?)?)
    })
}

/// Takes the code object that runs on `target` out of a bundle or a host library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_unbundle(
    file: *const wavesmith_input,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, bytes), flags) = (read(file)?, parse_flags(flags)?);
        let wanted = EntryId::from_id_or_gpu(pointers::text(target)?)?;
        let about_file = |error: Diagnostic| error.about(name);
        let catalog = bundle::Catalog::read(bytes.into(), &flags.limits()?).map_err(about_file)?;
        let entry = catalog.find(&wanted).map_err(about_file)?;
        plain(catalog.reader().read(entry).map_err(about_file)?)
    })
}

/// Prints an object, a code object or a bundle as source that assembles back to the same code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_disassemble(
    file: *const wavesmith_input,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, bytes), flags) = (read(file)?, parse_flags(flags)?);
        let mut options = DisassemblyOptions::default();
        (options.addresses, options.target) = (flags.addresses, target_of(&flags, None)?);
        plain(Binary::open(name, bytes, &flags.limits()?)?.disassemble(&options)?)
    })
}

/// Describes the kernels of an object, a code object or a bundle, as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_inspect(
    file: *const wavesmith_input,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, bytes), flags) = (read(file)?, parse_flags(flags)?);
        plain(
            Binary::open(name, bytes, &flags.limits()?)?
                .inspect()?
                .to_json(),
        )
    })
}

/// Finds missing waits, hazards and wrong descriptors in source, an object, a code object or a
/// bundle. The findings are the result's diagnostics; an error among them is WAVESMITH_ERROR_INPUT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_check(
    file: *const wavesmith_input,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, bytes), flags) = (read(file)?, parse_flags(flags)?);
        let target = pointers::optional_text(target)?;
        let report = if Binary::is_binary(bytes.into()) {
            Binary::open(name, bytes, &flags.limits()?)?
                .check(target_of(&flags, target)?, &flags.checker())?
        } else {
            check::check_source(
                name,
                bytes,
                &flags.assembler_for(target, bytes)?,
                &flags.checker(),
            )?
        };
        Ok((Vec::new(), report.diagnostics()))
    })
}

/// Gives `source` with the waits and nops that it lacks, and the findings that remain in that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_fix(
    source: *const wavesmith_input,
    target: *const c_char,
    flags: *const *const c_char,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, text), flags) = (read(source)?, parse_flags(flags)?);
        let assembler = flags.assembler_for(pointers::optional_text(target)?, text)?;
        let report = check::fix_source(name, text, &assembler, &flags.checker())?;
        let findings = report.diagnostics();
        Ok((
            report
                .repair
                .map_or_else(|| text.into(), |repair| repair.text),
            findings,
        ))
    })
}
