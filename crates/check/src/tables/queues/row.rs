//! The words in which a rule about counters is written.

use crate::tables::class::{Classes, NONE};
use crate::tables::counters::Counter;
use crate::tables::family::Families;
use crate::tables::rule::Rule;
use crate::tables::side::{Side, any};

/// The most counters that can each show that one instruction is over.
pub(crate) const MOST_QUEUES: usize = 4;
pub(crate) const SETTLING: usize = MOST_QUEUES - 1;

/// A counter, and the order in which the instructions that it counts finish.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue {
    pub counter: Counter,
    /// These, if they are issued later, finish later. Only they can make a count above 0 enough.
    pub followed_by: Side,
    /// 1 if the counter does not count the instruction itself, so that a follower must be over.
    pub lag: u8,
}

pub(super) const fn counted(counter: Counter, followed_by: Classes) -> Queue {
    Queue {
        counter,
        followed_by: any(followed_by),
        lag: 0,
    }
}

/// The instruction is over once a later one of these classes is.
pub(super) const fn ahead_of(counter: Counter, followers: Classes) -> Queue {
    Queue {
        lag: 1,
        ..counted(counter, followers)
    }
}

impl Queue {
    pub(super) const fn if_they_are(mut self, classes: Classes) -> Queue {
        self.followed_by = self.followed_by.that_is(classes);
        self
    }

    pub(super) const fn but(mut self, classes: Classes) -> Queue {
        self.followed_by = self.followed_by.but(classes);
        self
    }
}

/// Two instructions, of which the second may not run until a counter shows the first to be over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueueRow {
    pub rule: Rule,
    pub families: Families,
    pub first: Side,
    pub second: Side,
    /// Any of them will do. A repair waits for the first.
    pub queues: [Option<Queue>; MOST_QUEUES],
    /// One of these between the two is enough.
    pub ended_by: Classes,
    /// After this many VALU instructions the first is over in practice, so that a wait is only
    /// caution. They are counted in the place of the queue [`SETTLING`].
    pub settled_after: Option<u8>,
    /// Whether it holds only if nothing has been put into the LDS before the first.
    pub needs_empty_lds: bool,
    /// What is said of a second instruction that has no register in common with the first.
    pub message: &'static str,
}

impl Rule {
    pub(super) const fn waits(self, families: Families, first: Side, second: Side) -> QueueRow {
        QueueRow {
            rule: self,
            families,
            first,
            second,
            queues: [None; MOST_QUEUES],
            ended_by: NONE,
            settled_after: None,
            needs_empty_lds: false,
            message: "",
        }
    }
}

impl QueueRow {
    /// Adds a queue.
    pub(super) const fn by(mut self, queue: Queue) -> QueueRow {
        let mut free = 0;
        while self.queues[free].is_some() {
            free += 1;
        }
        self.queues[free] = Some(queue);
        self
    }

    pub(super) const fn ended_by(mut self, classes: Classes) -> QueueRow {
        self.ended_by = classes;
        self
    }

    pub(super) const fn settled_after(mut self, vector_instructions: u8) -> QueueRow {
        assert!(self.queues[SETTLING].is_none());
        self.settled_after = Some(vector_instructions);
        self
    }

    pub(super) const fn in_empty_lds(mut self) -> QueueRow {
        self.needs_empty_lds = true;
        self
    }

    pub(super) const fn says(mut self, message: &'static str) -> QueueRow {
        self.message = message;
        self
    }
}
