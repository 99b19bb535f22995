//! Graphs of work. A launch gives the nodes to one stream, in an order that keeps every edge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::caller::Caller;
use crate::error::{Result, Status, require};
use crate::memory;
use crate::runtime::new_handle;
use crate::streams::{self, Handle};
use crate::work::Work;

#[derive(Clone)]
pub enum Step {
    Work(Work),
    Child(Graph),
    Record(u64),
    WaitFor(u64),
    /// The memory was allocated when the node was made, and is the same in every launch.
    Allocate,
    Free(Arc<FreedWithGraph>),
}

/// Memory that is freed when the last graph that would free it is destroyed.
pub struct FreedWithGraph(pub u64, pub Caller);

impl Drop for FreedWithGraph {
    fn drop(&mut self) {
        memory::release(self.0, self.1.clone());
    }
}

impl Step {
    /// Its `hipGraphNodeType`.
    pub fn node_type(&self) -> i32 {
        match self {
            Step::Work(Work::Kernel(_)) => 0,
            Step::Work(Work::Transfer(transfer)) => 1 + i32::from(transfer.is_fill()),
            Step::Work(Work::Host(_)) => 3,
            Step::Child(_) => 4,
            Step::Work(_) => 5,
            Step::WaitFor(_) => 6,
            Step::Record(_) => 7,
            Step::Allocate => 10,
            Step::Free(_) => 11,
        }
    }
}

#[derive(Clone)]
pub struct Node {
    pub step: Step,
    pub dependencies: Vec<u64>,
    pub is_enabled: bool,
}

/// A `hipGraph_t` or a `hipGraphExec_t`. The latter is a copy whose nodes keep their handles.
#[derive(Clone, Default)]
pub struct Graph {
    /// By their handles, and so in the order in which they were made.
    pub nodes: BTreeMap<u64, Node>,
}

static GRAPHS: Mutex<BTreeMap<u64, Graph>> = Mutex::new(BTreeMap::new());

pub fn create() -> u64 {
    insert(Graph::default())
}

pub fn insert(graph: Graph) -> u64 {
    let handle = new_handle();
    GRAPHS.lock().insert(handle, graph);
    handle
}

pub fn destroy(handle: u64) -> Result {
    let removed = GRAPHS.lock().remove(&handle);
    removed.map(drop).ok_or(Status::INVALID_VALUE)
}

pub fn with<T>(handle: u64, work: impl FnOnce(&mut Graph) -> Result<T>) -> Result<T> {
    work(
        GRAPHS
            .lock()
            .get_mut(&handle)
            .ok_or(Status::INVALID_VALUE)?,
    )
}

pub fn copy_of(handle: u64) -> Result<Graph> {
    with(handle, |graph| Ok(graph.clone()))
}

/// The graph that a node was added to. It is older than every executable copy of it.
pub fn owner_of(node: u64) -> Result<u64> {
    let graphs = GRAPHS.lock();
    let mut owners = graphs
        .iter()
        .filter(|(_, graph)| graph.nodes.contains_key(&node));
    owners
        .next()
        .map(|(&handle, _)| handle)
        .ok_or(Status::INVALID_VALUE)
}

pub fn add_node(graph: u64, step: Step, dependencies: &[u64]) -> Result<u64> {
    with(graph, |graph| {
        require(
            dependencies
                .iter()
                .all(|node| graph.nodes.contains_key(node)),
        )?;
        let (handle, dependencies) = (new_handle(), dependencies.to_vec());
        graph.nodes.insert(
            handle,
            Node {
                step,
                dependencies,
                is_enabled: true,
            },
        );
        Ok(handle)
    })
}

impl Graph {
    pub fn node(&mut self, handle: u64) -> Result<&mut Node> {
        self.nodes.get_mut(&handle).ok_or(Status::INVALID_VALUE)
    }

    /// Each as the node that comes first and the one that depends on it.
    pub fn edges(&self) -> impl Iterator<Item = (u64, u64)> {
        let nodes = self.nodes.iter();
        nodes.flat_map(|(&to, node)| node.dependencies.iter().map(move |&from| (from, to)))
    }

    /// `nodes` and all that they depend on.
    pub fn ancestors_of(&self, nodes: &[u64]) -> BTreeSet<u64> {
        let (mut found, mut pending) = (BTreeSet::new(), nodes.to_vec());
        while let Some(handle) = pending.pop() {
            if found.insert(handle) {
                pending.extend(
                    self.nodes
                        .get(&handle)
                        .iter()
                        .flat_map(|it| &it.dependencies),
                );
            }
        }
        found
    }

    /// The same graph with new handles, which are in the same order.
    pub fn renumbered(&self) -> Graph {
        let new: BTreeMap<u64, u64> = self.nodes.keys().map(|&old| (old, new_handle())).collect();
        let renumber = |(old, node): (&u64, &Node)| {
            let dependencies = node.dependencies.iter().map(|it| new[it]).collect();
            (
                new[old],
                Node {
                    dependencies,
                    ..node.clone()
                },
            )
        };
        Graph {
            nodes: self.nodes.iter().map(renumber).collect(),
        }
    }

    /// The nodes, each after those that it depends on. It fails if the edges make a circle.
    pub fn in_order(&self) -> Result<Vec<&Node>> {
        let mut awaited: BTreeMap<u64, usize> = self
            .nodes
            .iter()
            .map(|(&handle, node)| (handle, node.dependencies.len()))
            .collect();
        let edges: BTreeSet<(u64, u64)> = self.edges().collect();
        let mut ready: BTreeSet<u64> = awaited
            .iter()
            .filter(|it| *it.1 == 0)
            .map(|it| *it.0)
            .collect();
        let mut order = Vec::new();
        while let Some(handle) = ready.pop_first() {
            order.push(&self.nodes[&handle]);
            for &(_, next) in edges.range((handle, 0)..=(handle, u64::MAX)) {
                let count = awaited.entry(next).or_default();
                *count -= 1;
                ready.extend((*count == 0).then_some(next));
            }
        }
        require(order.len() == self.nodes.len())?;
        Ok(order)
    }

    pub fn launch(&self, stream: Handle) -> Result {
        for node in self.in_order()?.into_iter().filter(|node| node.is_enabled) {
            match &node.step {
                Step::Work(work) => streams::enqueue(stream, work.clone())?,
                Step::Child(graph) => graph.launch(stream)?,
                Step::Record(event) => streams::record_event(*event, stream)?,
                Step::WaitFor(event) => streams::wait_for_event(stream, *event)?,
                Step::Allocate => {}
                Step::Free(memory) => streams::enqueue(stream, Work::Keep(memory.clone()))?,
            }
        }
        Ok(())
    }
}
