//! Why a run stops.

/// A fault, before it is known where in the grid it happened.
#[derive(Debug)]
pub struct Fault(pub Box<Details>);

#[derive(Debug)]
pub struct Details {
    /// The code of the diagnostic.
    pub code: &'static str,
    pub message: String,
    pub lane: Option<usize>,
    /// Other instructions that have a part in it, by address.
    pub related: Vec<(u64, String)>,
    pub help: Option<String>,
}

pub type Result<T = ()> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(code: &'static str, message: impl Into<String>) -> Fault {
        Fault(Box::new(Details {
            code,
            message: message.into(),
            lane: None,
            related: Vec::new(),
            help: None,
        }))
    }

    /// Something that the hardware has and the emulator lacks.
    #[cold]
    pub fn unsupported(what: impl std::fmt::Display) -> Fault {
        Fault::new(
            "unsupported-instruction",
            format!("the emulator cannot run {what}"),
        )
    }

    pub fn in_lane(mut self, lane: usize) -> Fault {
        self.0.lane = Some(lane);
        self
    }

    pub fn in_no_lane(mut self) -> Fault {
        self.0.lane = None;
        self
    }

    pub fn related_to(mut self, address: u64, how: impl Into<String>) -> Fault {
        self.0.related.push((address, how.into()));
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Fault {
        self.0.help = Some(help.into());
        self
    }
}
