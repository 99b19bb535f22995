//! Linking what is left of an object after an accident.

use wavesmith_base::{Diagnostics, Limit};
use wavesmith_obj::elf::File;
use wavesmith_obj::link::{Input, Options, link};

const OBJECT: &[u8] = include_bytes!("samples/sample.o");

fn try_link(bytes: &[u8], options: &Options) -> Result<Vec<u8>, Diagnostics> {
    let mut input = Input::new("sample", bytes);
    input.whole_archive = true;
    Ok(link(&[input], options)?.to_vec())
}

#[test]
fn an_object_cut_short_anywhere_is_an_error_that_names_it() {
    let options = Options::default();
    assert!(try_link(OBJECT, &options).is_ok());
    for size in 0..OBJECT.len() {
        let errors = try_link(&OBJECT[..size], &options).unwrap_err();
        assert_eq!(errors[0].subject.as_deref(), Some("sample"), "{size}");
    }
}

#[test]
fn an_archive_cut_short_anywhere_is_an_error() {
    let header = format!("!<arch>\n{:48}{:<10}`\n", "sample.o/", OBJECT.len());
    let archive = [header.as_bytes(), OBJECT].concat();
    let options = Options::default();
    assert_eq!(try_link(&archive, &options), try_link(OBJECT, &options));
    for size in 0..archive.len() {
        assert!(try_link(&archive[..size], &options).is_err(), "{size}");
    }
}

#[test]
fn a_changed_byte_gives_an_error_or_a_readable_file() {
    for (relocatable, gc_sections) in [(false, false), (false, true), (true, false)] {
        let mut options = Options::default();
        (options.relocatable, options.gc_sections) = (relocatable, gc_sections);
        options.frame_index = !relocatable;
        options.limits.set(Limit::FileSize, 1 << 20);
        for position in 0..OBJECT.len() {
            for change in [0x01, 0x08, 0xff] {
                let mut bytes = OBJECT.to_vec();
                bytes[position] ^= change;
                if let Ok(output) = try_link(&bytes, &options) {
                    let read = File::parse(&output).map(drop);
                    assert!(read.is_ok(), "byte {position} ^ {change:#x}: {read:?}");
                }
            }
        }
    }
}
