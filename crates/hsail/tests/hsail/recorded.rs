//! The same bytes and the same text as HSAILasm.

use std::collections::HashSet;

use wavesmith_hsail::{Container, FloatStyle, Module, Options, TextOptions};

use crate::{file, load, text};

const MODULES: [&str; 5] = ["saxpy", "tour", "constants", "instructions", "base_small"];

fn style(floats: FloatStyle, as_hsailasm: bool) -> TextOptions {
    let mut options = TextOptions::default();
    (options.floats, options.as_hsailasm) = (floats, as_hsailasm);
    options
}

#[test]
fn text_assembles_to_the_recorded_bytes() {
    for name in MODULES {
        let module = Module::assemble(file(&format!("{name}.hsail"))).unwrap();
        assert!(module.brig() == file(&format!("{name}.brig")), "{name}");
    }
}

#[test]
fn recorded_modules_are_valid_and_give_the_recorded_text() {
    for name in MODULES {
        let module = load(&format!("{name}.brig"));
        module.validate().unwrap();
        let listing = module.disassemble_with(&style(FloatStyle::Bits, true));
        assert_eq!(listing, text(&format!("{name}.raw")));
    }
}

#[test]
fn floats_are_written_in_the_recorded_styles() {
    let module = load("constants.brig");
    for (floats, name) in [
        (FloatStyle::Hex, "constants.c99"),
        (FloatStyle::Decimal, "constants.dec"),
    ] {
        assert_eq!(module.disassemble_with(&style(floats, true)), text(name));
    }
}

#[test]
fn our_own_text_assembles_back_in_every_style() {
    for name in MODULES {
        let module = load(&format!("{name}.brig"));
        for floats in [FloatStyle::Bits, FloatStyle::Hex, FloatStyle::Decimal] {
            let again = Module::assemble(module.disassemble_with(&style(floats, false))).unwrap();
            assert_eq!(again.disassemble(), module.disassemble());
            assert!(again.warnings().is_empty());
        }
    }
}

#[test]
fn every_half_survives_every_style() {
    let halves: Vec<_> = (0..=0xffff)
        .step_by(7)
        .map(|bits| format!("0H{bits:04x}"))
        .collect();
    let source = format!("{}pragma f16[]({});", crate::HEADER, halves.join(","));
    let module = Module::assemble(source).unwrap();
    for floats in [FloatStyle::Hex, FloatStyle::Decimal] {
        let again = Module::assemble(module.disassemble_with(&style(floats, false))).unwrap();
        assert!(again.brig() == module.brig(), "{floats:?}");
    }
}

#[test]
fn what_hsailasm_misreads_gets_a_warning() {
    let module = Module::assemble(file("constants.hsail")).unwrap();
    let [subnormal, escape] = module.warnings() else {
        panic!("{:?}", module.warnings());
    };
    assert!(subnormal.message.contains("subnormal") && subnormal.repeats == 1);
    assert!(escape.message.contains("`\\f`") && !escape.is_error());
}

#[test]
fn containers_are_written_and_recognised() {
    let module = load("saxpy.brig");
    for (container, name) in [
        (Container::Brig, "saxpy.brig"),
        (Container::Elf32, "saxpy.bif32"),
        (Container::Elf64, "saxpy.bif64"),
    ] {
        assert!(module.to_bytes(container) == file(name), "{name}");
        let loaded = load(name);
        assert_eq!(loaded.container(), Some(container));
        assert!(loaded.brig() == module.brig());
    }
}

#[test]
fn further_sections_are_kept() {
    let module = load("saxpy.with-source");
    assert!(module.brig() == file("saxpy.with-source"));
    assert_eq!(module.disassemble(), text("saxpy.raw"));
}

#[test]
fn files_are_read_by_their_contents() {
    let folder = tempfile::tempdir().unwrap();
    let (path, module) = (folder.path().join("module"), load("saxpy.brig"));
    let read = || Module::read(&path, &Options::default()).unwrap();
    module.write(&path, Container::Elf32).unwrap();
    assert_eq!(read().container(), Some(Container::Elf32));
    module.write_text(&path, &TextOptions::default()).unwrap();
    assert_eq!(read().container(), None);
    assert!(read().brig() == module.brig());
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let source = text("saxpy.hsail");
    for variant in [
        source.replace('\n', "\r\n"),
        source.replace("    ", "\t"),
        source.trim_end().to_owned(),
        format!("\u{feff}{source}"),
    ] {
        assert!(Module::assemble(variant).unwrap().brig() == file("saxpy.brig"));
    }
    for ending in ["// the end", "/* the end*/"] {
        let module = Module::assemble(format!("{source}{ending}")).unwrap();
        assert!(module.disassemble().ends_with("// the end\n"));
    }
}

#[test]
fn every_opcode_has_a_recorded_case() {
    let modules = [load("instructions.brig"), load("tour.brig")];
    let kernels = modules.iter().flat_map(Module::kernels);
    let instructions = kernels.flat_map(|kernel| kernel.instructions());
    let seen: HashSet<_> = instructions.map(|it| it.opcode()).collect();
    let table = include_str!("../../tables/instructions.txt");
    for row in table.lines().filter_map(|line| line.strip_prefix("op ")) {
        for (name, _) in row.split(' ').map_while(|word| word.split_once('=')) {
            assert!(seen.contains(name), "{name}");
        }
    }
}
