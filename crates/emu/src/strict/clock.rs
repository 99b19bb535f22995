//! What a wave knows of other clusters: a vector clock for a whole grid.
//!
//! It is a tree by the bits of a cluster's rank, whose nodes are shared and never change. Clocks
//! that have met before differ in few nodes, so they are merged in a time that hardly depends on the
//! size of the grid.

use std::rc::Rc;

/// How far a wave's accesses to global memory, which it numbers from 1, are known to have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stages {
    pub issued: u32,
    pub finished: u32,
    pub written_back: u32,
}

impl Stages {
    pub fn max(self, other: Stages) -> Stages {
        Stages {
            issued: self.issued.max(other.issued),
            finished: self.finished.max(other.finished),
            written_back: self.written_back.max(other.written_back),
        }
    }
}

const BITS: u32 = 3;

#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    /// With the shift of the bits that choose among the children.
    Branch(u32, [Clock; 1 << BITS]),
    /// For each wave of one cluster.
    Leaf(Box<[Stages]>),
}

impl Clock {
    /// One that knows only the cluster with this rank, among `clusters`.
    pub fn of_cluster(rank: u64, clusters: u64, waves: Box<[Stages]>) -> Clock {
        let shifts = (0..u64::BITS - clusters.leading_zeros()).step_by(BITS as usize);
        shifts.fold(Clock::from(Node::Leaf(waves)), |below, shift| {
            let mut children: [Clock; _] = Default::default();
            children[child(rank, shift)] = below;
            Node::Branch(shift, children).into()
        })
    }

    /// Empty if it knows nothing of that cluster.
    pub fn cluster(&self, rank: u64) -> &[Stages] {
        match self.0.as_deref() {
            None => &[],
            Some(Node::Leaf(waves)) => waves,
            Some(Node::Branch(shift, children)) => children[child(rank, *shift)].cluster(rank),
        }
    }

    pub fn merge(&mut self, other: &Clock) {
        *self = self.merged(other);
    }

    fn is(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// It makes a new node only where neither has all that the other has.
    fn merged(&self, other: &Clock) -> Clock {
        let (is_own, is_other, node) = match (self.0.as_deref(), other.0.as_deref()) {
            _ if self.is(other) => return other.clone(),
            (Some(Node::Branch(shift, own)), Some(Node::Branch(_, others))) => {
                let both: [Clock; _] =
                    std::array::from_fn(|index| own[index].merged(&others[index]));
                let is = |side: &[Clock]| both.iter().zip(side).all(|(a, b)| a.is(b));
                (is(own), is(others), Node::Branch(*shift, both))
            }
            (Some(Node::Leaf(own)), Some(Node::Leaf(others))) => {
                let both: Box<[_]> = own.iter().zip(others).map(|(a, b)| a.max(*b)).collect();
                (both == *own, both == *others, Node::Leaf(both))
            }
            (None, _) => return other.clone(),
            _ => return self.clone(),
        };
        match (is_other, is_own) {
            (true, _) => other.clone(),
            (false, true) => self.clone(),
            (false, false) => node.into(),
        }
    }
}

impl From<Node> for Clock {
    fn from(node: Node) -> Clock {
        Clock(Some(Rc::new(node)))
    }
}

fn child(rank: u64, shift: u32) -> usize {
    (rank >> shift) as usize % (1 << BITS)
}
