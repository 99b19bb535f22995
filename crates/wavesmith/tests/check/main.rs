//! The checker on whole sources.

mod cases;
mod compiled;
mod explanations;
mod random;
mod refusals;

use wavesmith::check::{self, Options, Report};
use wavesmith::{Target, asm};

fn pedantic() -> Options {
    let mut options = Options::default();
    options.pedantic = true;
    options
}

fn checked(source: &str, target: Target, options: &Options) -> Report {
    let assembler = asm::Options::new(target);
    check::check_source("k.s", source.as_bytes(), &assembler, options)
        .unwrap_or_else(|errors| panic!("{errors}"))
}

fn fixed(source: &str, target: Target, options: &Options) -> String {
    let assembler = asm::Options::new(target);
    let report = check::fix_source("k.s", source.as_bytes(), &assembler, options)
        .unwrap_or_else(|errors| panic!("{errors}"));
    match report.repair {
        Some(repair) => String::from_utf8(repair.text).unwrap(),
        None => source.to_owned(),
    }
}
