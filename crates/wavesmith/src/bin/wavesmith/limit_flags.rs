//! `--limit NAME=VALUE`, shared by all commands.

use wavesmith_base::Limits;

use crate::failure::{Failure, Outcome};

/// Flatten this into a command's arguments.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct LimitFlags {
    /// Raise or lower a limit: nesting, macro-depth, expansion, file-size, section-size or errors
    #[arg(long = "limit", value_name = "NAME=VALUE", help_heading = None)]
    settings: Vec<String>,
}

impl LimitFlags {
    /// The default limits with the flags applied.
    pub fn limits(&self) -> Outcome<Limits> {
        let mut limits = Limits::default();
        for setting in &self.settings {
            limits.apply(setting).map_err(Failure::usage)?;
        }
        Ok(limits)
    }
}
