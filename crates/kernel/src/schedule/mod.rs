//! Merging streams of instructions. Each stream keeps its own order.

mod cost;
mod latency;
mod stream;

use std::num::NonZeroUsize;
use std::str::FromStr;

pub use cost::{Observer, Prediction, Weights};
pub(crate) use stream::Recording;
pub use stream::{Lock, Stream};

use self::cost::Forecast;
use crate::Builder;
use crate::emit::Step;
use crate::error::{Error, Result, error};

/// How a scheduler chooses the stream that goes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// One whole stream after another.
    #[default]
    Sequential,
    /// One instruction of each in turn.
    RoundRobin,
    /// Any, by the kernel's random source.
    Random,
    /// The cheapest, which then goes on for as long as that costs nothing.
    Cooperative,
    /// The one whose next instruction is cheapest; of equals, the first.
    Priority,
}

impl Policy {
    /// All five.
    pub const ALL: [Policy; 5] = [
        Policy::Sequential,
        Policy::RoundRobin,
        Policy::Random,
        Policy::Cooperative,
        Policy::Priority,
    ];

    /// Its name, such as `round-robin`.
    pub fn name(self) -> &'static str {
        [
            "sequential",
            "round-robin",
            "random",
            "cooperative",
            "priority",
        ][self as usize]
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Policy> {
        let known = || Policy::ALL.map(Policy::name).join(", ");
        let found = Policy::ALL.into_iter().find(|policy| policy.name() == name);
        found.ok_or_else(|| {
            error!(
                Usage,
                "there is no scheduler {name:?}; there are {}",
                known()
            )
        })
    }
}

/// Streams that are being merged. More can be added between steps.
pub struct Scheduler {
    policy: Policy,
    weights: Weights,
    streams: Vec<Stream>,
    most_under_way: NonZeroUsize,
    /// The stream whose turn it is, for the policies that have turns.
    turn: usize,
    forecast: Option<Forecast>,
}

impl Scheduler {
    /// A scheduler with no streams yet.
    pub fn new(policy: Policy, weights: Weights) -> Scheduler {
        Scheduler {
            policy,
            weights,
            streams: Vec::new(),
            most_under_way: NonZeroUsize::MAX,
            turn: 0,
            forecast: None,
        }
    }

    /// Lets only the first `count` unfinished streams go. The others take no registers until
    /// one of those has ended.
    pub fn limit_streams(&mut self, count: NonZeroUsize) {
        self.most_under_way = count;
    }

    /// Adds a stream after the others.
    pub fn add(&mut self, stream: Stream) {
        self.streams.push(stream);
    }

    /// Emits one instruction, or one locked run of them. Gives `false` if there was nothing left.
    pub fn step(&mut self, builder: &mut Builder) -> Result<bool> {
        if self.streams.is_empty() {
            return Ok(false);
        }
        let chosen = self.choose(builder);
        let (steps, mut locks) = (&mut self.streams[chosen].steps, 0);
        while let Some(step) = steps.pop_front() {
            let ends_the_turn =
                matches!(step, Step::Instruction(_) | Step::Encoded(_) | Step::Unlock);
            match step {
                Step::Lock => locks += 1,
                Step::Unlock => locks -= 1,
                _ => {}
            }
            builder.put(step)?;
            // Comments take no turn, so that they cannot change the code.
            let only_comments = || steps.iter().all(|step| matches!(step, Step::Comment(_)));
            if ends_the_turn && locks == 0 && !only_comments() {
                break;
            }
        }
        self.turn = chosen;
        if steps.is_empty() {
            drop(self.streams.remove(chosen));
        } else if self.policy == Policy::RoundRobin {
            self.turn += 1;
        }
        Ok(true)
    }

    fn choose(&mut self, builder: &mut Builder) -> usize {
        let count = self.streams.len().min(self.most_under_way.get());
        let turn = self.turn % count;
        match self.policy {
            _ if count == 1 => 0,
            Policy::Sequential | Policy::RoundRobin => turn,
            Policy::Random => builder.random.u32(..count as u32) as usize,
            Policy::Cooperative | Policy::Priority => {
                let is_under_way = self.forecast.is_some();
                let forecast = self.forecast.get_or_insert_with(|| Forecast::new(builder));
                forecast.catch_up(builder);
                let cost = |index: &usize| {
                    self.weights
                        .cost(&forecast.predict(builder, &self.streams[*index]))
                };
                if self.policy == Policy::Cooperative && is_under_way && cost(&turn) <= 0.0 {
                    return turn;
                }
                let costs = (0..count).map(|index| (index, cost(&index)));
                costs
                    .min_by(|a, b| a.1.total_cmp(&b.1))
                    .map_or(0, |(index, _)| index)
            }
        }
    }
}

impl Builder {
    /// Emits `streams`, merged by `policy` with the default weights.
    pub fn schedule(
        &mut self,
        policy: Policy,
        streams: impl IntoIterator<Item = Stream>,
    ) -> Result {
        let mut scheduler = Scheduler::new(policy, Weights::default());
        streams.into_iter().for_each(|stream| scheduler.add(stream));
        while scheduler.step(self)? {}
        Ok(())
    }

    /// What the next instruction of `stream` would cost if it were emitted now. Nothing changes.
    pub fn predict(&self, stream: &Stream) -> Prediction {
        let mut forecast = Forecast::new(self);
        forecast.catch_up(self);
        forecast.predict(self, stream)
    }

    /// Adds an observer, which sees every instruction from here on.
    pub fn add_observer(&mut self, observer: impl Observer + 'static) {
        self.observers.push(Box::new(observer));
    }
}
