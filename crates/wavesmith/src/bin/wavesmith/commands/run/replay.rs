//! `wavesmith run` on a launch file.

use std::path::Path;

use wavesmith::base::Limits;
use wavesmith::emu::{Argument, Device, Kernel, Launch, LaunchFile};

use super::about;
use crate::failure::Outcome;
use crate::files;

pub fn is_launch_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
}

/// Puts the code and the memory of a launch file on `device`.
pub fn load(
    path: &Path,
    device: &Device,
    limits: &Limits,
) -> Outcome<(Kernel, Launch, Vec<Argument>)> {
    let name = files::input_name(path);
    let file = LaunchFile::parse(
        &name,
        &String::from_utf8_lossy(&files::read_within(path, limits)?),
    )?;
    let read = |other: &Path| Ok(files::read_within(&path.with_file_name(other), limits)?.to_vec());
    let contents = file
        .buffer_files()
        .map(|it| read(it))
        .collect::<Outcome<_>>()?;
    let loaded = device.load(&read(&file.code)?).and_then(|module| {
        let kernel = module.kernel(&file.kernel)?;
        let arguments = file.restore(device, (&module, &kernel), contents)?;
        Ok((kernel, file.launch(), arguments))
    });
    Ok(loaded.map_err(|cause| about(&name, cause))?)
}
