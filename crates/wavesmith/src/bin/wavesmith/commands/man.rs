//! `wavesmith man`

use std::path::PathBuf;

use clap::CommandFactory;

use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page for each command into this folder instead
    #[arg(long)]
    folder: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let command = super::Command::command();
    let Some(folder) = arguments.folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        return files::print(page);
    };
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(command, &folder))
        .map_err(|cause| Failure::input(format!("cannot write to {}: {cause}", folder.display())))
}
