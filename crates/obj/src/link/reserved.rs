//! The symbols that the linker defines when an object refers to them and none defines them.

use super::outputs::{OutputSection, Outputs};
use super::program::{Landmark, Location, Program};
use crate::elf::{Binding, Place, SectionKind, Symbol, Visibility};

const FIXED: &[(&str, Landmark, Visibility)] = &[
    ("__ehdr_start", Landmark::FileHeader, Visibility::Hidden),
    (
        "__executable_start",
        Landmark::FileHeader,
        Visibility::Hidden,
    ),
    ("__dso_handle", Landmark::FileHeader, Visibility::Hidden),
    ("etext", Landmark::EndOfReadOnly, Visibility::Default),
    ("_etext", Landmark::EndOfReadOnly, Visibility::Default),
    ("edata", Landmark::EndOfData, Visibility::Default),
    ("_edata", Landmark::EndOfData, Visibility::Default),
    ("end", Landmark::EndOfMemory, Visibility::Default),
    ("_end", Landmark::EndOfMemory, Visibility::Default),
];

/// The arrays of functions that run on loading and unloading, with the symbols for their bounds.
const ARRAYS: &[(SectionKind, &str, &str)] = &[
    (
        SectionKind::PREINIT_ARRAY,
        "__preinit_array_start",
        "__preinit_array_end",
    ),
    (
        SectionKind::INIT_ARRAY,
        "__init_array_start",
        "__init_array_end",
    ),
    (
        SectionKind::FINI_ARRAY,
        "__fini_array_start",
        "__fini_array_end",
    ),
];

pub(super) fn define(program: &mut Program, outputs: &Outputs) {
    let bounds = |output: Option<&OutputSection>| match output {
        Some(output) => {
            let member = outputs.members(&output.parts[0])[0];
            (
                Location::Landmark(Landmark::Start(member)),
                Location::Landmark(Landmark::End(member)),
            )
        }
        None => (
            Location::Landmark(Landmark::FileHeader),
            Location::Landmark(Landmark::FileHeader),
        ),
    };
    for &(name, landmark, visibility) in FIXED {
        provide(
            program,
            name.as_bytes(),
            Location::Landmark(landmark),
            visibility,
        );
    }
    let bss = outputs.all.iter().find(|output| *output.name == *b".bss");
    provide(
        program,
        b"__bss_start",
        bss.map_or(Location::Absolute(0), |bss| bounds(Some(bss)).0),
        Visibility::Default,
    );
    for &(kind, start_name, end_name) in ARRAYS {
        let (start, end) = bounds(outputs.of_kind(kind));
        provide(program, start_name.as_bytes(), start, Visibility::Hidden);
        provide(program, end_name.as_bytes(), end, Visibility::Hidden);
    }
    for output in outputs
        .all
        .iter()
        .filter(|output| is_c_identifier(&output.name))
    {
        let (start, end) = bounds(Some(output));
        provide(
            program,
            &[b"__start_", &*output.name].concat(),
            start,
            Visibility::Protected,
        );
        provide(
            program,
            &[b"__stop_", &*output.name].concat(),
            end,
            Visibility::Protected,
        );
    }

    let dynamic = program.globals.intern(b"_DYNAMIC");
    let symbol = Symbol {
        binding: Binding::Weak,
        ..linker_symbol(Visibility::Hidden)
    };
    program[dynamic].define(None, &symbol, Location::Landmark(Landmark::DynamicSection));
}

fn provide(program: &mut Program, name: &[u8], location: Location, visibility: Visibility) {
    if let Some(global) = program
        .globals
        .find(name)
        .filter(|&global| program[global].location == Location::Undefined)
    {
        program[global].define(None, &linker_symbol(visibility), location);
    }
}

fn linker_symbol(visibility: Visibility) -> Symbol<'static> {
    Symbol {
        binding: Binding::Global,
        visibility,
        ..Symbol::new(b"", Place::Absolute, 0)
    }
}

fn is_c_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name
            .iter()
            .all(|&byte| byte == b'_' || byte.is_ascii_alphanumeric())
}
