//! The same source as other editors save it.

use wavesmith_asm::assemble;

use crate::case_file::options_for;

#[test]
fn give_the_same_object() {
    let options = options_for("gfx900");
    let object = |source: &str| assemble("k.s", source.as_bytes(), &options).unwrap().object;
    let source = include_str!("../kernels/data/program.s");
    for saved in [
        source.replace('\n', "\r\n"),
        source.replace('\n', " \t\n"),
        source.replace(", ", ",\t"),
        source.replace("s_add", "S_ADD").replace(".long", ".LONG"),
        source.trim_end().to_owned(),
        format!("\u{feff}{source}"),
    ] {
        assert!(object(&saved) == object(source), "{saved}");
    }
}
