//! The builder's target and options, from keywords.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::prelude::*;
use wavesmith::Target;
use wavesmith::kernel::{Comments, Crash, Loading, Options};

use crate::errors::{Outcome, bad_value, one_of};
use crate::options::Keywords;

/// A type, a policy or a target, by its name.
pub fn parse<T: FromStr<Err: Display>>(name: &str) -> PyResult<T> {
    name.parse().map_err(bad_value)
}

pub fn read(target: &str, keywords: Keywords<'_>) -> Outcome<(Target, Options)> {
    let target = keywords.target(parse(target)?)?;
    let mut options = Options::from_environment()?;
    keywords.set("sgprs", &mut options.sgprs)?;
    keywords.set("vgprs", &mut options.vgprs)?;
    keywords.set("agprs", &mut options.agprs)?;
    keywords.set("general_division", &mut options.general_division)?;
    keywords.set("seed", &mut options.seed)?;
    if let Some(name) = keywords.take::<String>("loading")? {
        let ways = [
            ("eager", Loading::Eager),
            ("lazy", Loading::Lazy),
            ("preloaded", Loading::Preloaded),
        ];
        options.loading = one_of(&name, &ways)?;
    }
    if let Some(name) = keywords.take::<String>("crash")? {
        let ways = [
            ("never", Crash::Never),
            ("trap", Crash::Trap),
            ("null_store", Crash::NullStore),
        ];
        options.crash = one_of(&name, &ways)?;
    }
    if let Some(name) = keywords.take::<String>("comments")? {
        let amounts = [
            ("none", Comments::None),
            ("own", Comments::Own),
            ("verbose", Comments::Verbose),
        ];
        options.comments = one_of(&name, &amounts)?;
    }
    keywords.finish()?;
    Ok((target, options))
}
