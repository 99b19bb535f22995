//! Text that is huge, endless or not text at all.

use wavesmith_base::Limit;
use wavesmith_hsail::{Module, Options};

use crate::{HEADER, errors, file, kernel, text};

#[test]
fn deep_nesting_is_a_short_error() {
    for (start, opening) in [
        ("mov_b32 $s0, ", "("),
        ("", "{"),
        ("pragma ", "{"),
        ("pragma ", "u8[]("),
        ("pragma ", "u8("),
        ("pragma ", "-"),
    ] {
        let message = errors(kernel(&format!("{start}{}", opening.repeat(100_000))));
        assert!(
            message.starts_with("<input>:3:") && message.len() < 1000,
            "{message}"
        );
    }
}

#[test]
fn one_bad_line_many_times_is_one_message() {
    for line in ["frob;\n", "add_u32 $s0, $s1;\n"] {
        let errors = Module::assemble(kernel(&line.repeat(10_000))).unwrap_err();
        assert_eq!((errors.len(), errors[0].repeats), (1, 9_999));
    }
}

#[test]
fn many_different_mistakes_stop_at_the_limit() {
    let body: String = (0..1000).map(|index| format!("frob{index};\n")).collect();
    let errors = Module::assemble(kernel(&body)).unwrap_err();
    assert_eq!((errors.len(), errors[50].code), (51, "limit"));
}

#[test]
fn other_files_are_told_from_text() {
    assert!(errors(file("saxpy.brig")).contains("a binary file"));
    assert!(errors(file("saxpy.bif64")).contains("a binary file"));
    let utf16: Vec<u8> = HEADER.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(errors([&[0xff, 0xfe], &utf16[..]].concat()).contains("UTF-16"));
    assert!(errors(utf16).contains("UTF-16"));
    let loaded = Module::load(HEADER, &Options::default());
    assert!(loaded.unwrap_err().to_string().contains("this is not BRIG"));
}

#[test]
fn a_module_past_the_size_limit_is_refused() {
    let mut options = Options::default();
    options.limits.set(Limit::SectionSize, 4000);
    for source in [
        kernel(&"ret;".repeat(1000)),
        format!("{HEADER}pragma u64[](0{});", ",0".repeat(1000)),
    ] {
        assert!(Module::assemble(source.as_str()).is_ok());
        let message = Module::parse(source, &options).unwrap_err().to_string();
        assert!(
            message.contains("the section-size limit is 4000"),
            "{message}"
        );
    }
}

#[test]
fn a_huge_array_takes_no_room() {
    let module = Module::assemble(format!("{HEADER}global_u8 &heap[0x400000000];")).unwrap();
    assert_eq!(module.variables().next().unwrap().size(), Some(16 << 30));
    assert!(module.brig().len() < 1000);
}

#[test]
fn more_arguments_than_brig_can_count_are_refused() {
    let source = format!(
        "{HEADER}signature &s()(arg_u8{});",
        ",arg_u8".repeat(65_535)
    );
    assert!(errors(source).contains("65,535 arguments"));
}

#[test]
fn text_cut_short_anywhere_is_an_error_with_a_place_or_a_module() {
    let source = text("tour.hsail");
    for length in 0..source.len() {
        match Module::assemble(&source[..length]) {
            Ok(module) => assert_eq!(module.name(), "&tour"),
            Err(errors) => assert!(errors[0].location.is_some()),
        }
    }
}
