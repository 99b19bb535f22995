//! Files of cases. A line `== TITLE [CLANG FLAGS]` starts a group. Each case of it is source text
//! and then the lines that say what comes of it, which start with `=>`.

use std::path::{Path, PathBuf};

use wavesmith_asm::Options;
use wavesmith_isa::{Gpu, Target};

pub const DEBUG_DIRECTORY: &str = "/src";
pub const PRODUCER: &str = "test";

pub struct Case {
    /// The line that starts its group, if it is the first of one.
    heading: Option<String>,
    /// The file and line that it starts at.
    pub place: String,
    pub flags: Vec<String>,
    pub source: String,
    pub outcome: String,
}

pub fn data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/language/data")
        .join(name)
}

pub fn read(name: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(data_path(name)).unwrap();
    let mut lines = text.lines().zip(1..).peekable();
    let (mut cases, mut flags) = (Vec::new(), Vec::new());
    loop {
        while lines.next_if(|(line, _)| line.is_empty()).is_some() {}
        let heading = lines.next_if(|(line, _)| line.starts_with("== "));
        if let Some((heading, _)) = heading {
            let list = heading.split_once(" [").map_or("", |(_, list)| list);
            let list = list.trim_end_matches(']').split_whitespace();
            flags = list.map(String::from).collect();
        }
        let Some((_, number)) = lines.peek() else {
            return cases;
        };
        let place = format!("{name}:{number}");
        let (mut source, mut outcome) = (String::new(), Vec::new());
        while let Some((line, _)) = lines.next_if(|(line, _)| !line.starts_with("=>")) {
            source.extend([line, "\n"]);
        }
        while let Some((line, _)) = lines.next_if(|(line, _)| line.starts_with("=>")) {
            outcome.push(line.get(3..).unwrap_or_default());
        }
        cases.push(Case {
            heading: heading.map(|(line, _)| line.to_owned()),
            place,
            flags: flags.clone(),
            source,
            outcome: outcome.join("\n"),
        });
    }
}

pub fn write(name: &str, cases: &[Case]) {
    let mut text = String::new();
    for case in cases {
        text.extend(case.heading.as_ref().map(|line| format!("\n{line}\n")));
        text.push_str(&case.source);
        for line in case.outcome.split('\n') {
            text.extend([format!("=> {line}").trim_end(), "\n"]);
        }
    }
    std::fs::write(data_path(name), text.trim_start()).unwrap();
}

pub fn options_for(gpu: &str) -> Options {
    let target = Target::new(Gpu::from_name(gpu).unwrap());
    let mut options = Options::new(target.with_code_object_version(6).unwrap());
    // Tests run in the crate's folder.
    options.include_directories = vec!["tests/language/data/include".into()];
    options.debug.compilation_directory = Some(DEBUG_DIRECTORY.into());
    options.debug.producer = PRODUCER.into();
    options
}

impl Case {
    pub fn gpu(&self) -> &str {
        let mut flags = self.flags.iter();
        flags
            .find_map(|flag| flag.strip_prefix("-mcpu="))
            .unwrap_or("gfx942")
    }

    pub fn options(&self) -> Options {
        let mut options = options_for(self.gpu());
        for flag in &self.flags {
            if let Some(version) = flag.strip_prefix("-gdwarf-") {
                options.debug.generate = true;
                options.debug.version = version.parse().unwrap();
            } else if let Some(pair) = flag.strip_prefix("-fdebug-prefix-map=") {
                let (old, new) = pair.split_once('=').unwrap();
                options.debug.prefix_map.push((old.into(), new.into()));
            } else if let Some(pair) = flag.strip_prefix("-Wa,-defsym,") {
                let (name, value) = pair.split_once('=').unwrap();
                options
                    .definitions
                    .push((name.into(), value.parse().unwrap()));
            } else {
                assert!(flag.starts_with("-mcpu="), "{}: unknown flag", self.place);
            }
        }
        options
    }
}
