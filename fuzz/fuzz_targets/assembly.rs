//! Source gives an object or an error, and the quick ways change neither.
//! The last byte chooses the GPU and `-g`.

#![no_main]

use wavesmith_asm::{Options, assemble};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [source @ .., choice] = input else { return };
    // `.include` and `.incbin` would read this machine's files.
    if source
        .windows(3)
        .any(|word| word.eq_ignore_ascii_case(b"inc"))
    {
        return;
    }
    let mut options = Options::new(wavesmith_fuzz::target(choice & 0x7f));
    options.limits = wavesmith_fuzz::limits();
    options.debug.generate = choice & 0x80 != 0;
    let first = assemble("k.s", source, &options);
    // The address table turns off the memory of lines and the quick reader.
    options.address_table = true;
    match (first, assemble("k.s", source, &options)) {
        (Ok(first), Ok(second)) => assert!(first.object == second.object),
        (Err(errors), Err(_)) => assert!(errors.has_errors() && !errors.to_string().is_empty()),
        // A remembered macro call is not expanded, and does not count against the limits.
        (Ok(_), Err(errors)) => assert!(errors.iter().any(|error| error.code == "limit")),
        (Err(errors), Ok(_)) => panic!("{errors}"),
    }
});
