//! The wording of diagnostics. `UPDATE=1` rewrites the expected texts; read that diff as code.

use wavesmith_asm::assemble;

use crate::case_file;

const FILE: &str = "diagnostics.txt";

#[test]
fn read_as_expected() {
    let update = std::env::var_os("UPDATE").is_some();
    let mut cases = case_file::read(FILE);
    for case in &mut cases {
        let result = assemble("k.s", case.source.as_bytes(), &case.options());
        let found = result.map_or_else(|errors| errors, |assembly| assembly.warnings);
        let found = found
            .to_string()
            .replace("tests/language/data/include/", "");
        assert!(!found.is_empty(), "{} has no diagnostic", case.place);
        assert!(update || found == case.outcome, "{}:\n{found}", case.place);
        case.outcome = found;
    }
    if update {
        case_file::write(FILE, &cases);
    }
}
