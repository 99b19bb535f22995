//! Graphs as wholes, and their edges.

use super::give_list;
use crate::error::{Result, Status, require};
use crate::graph::{self, Graph};
use crate::pointers::{In, Out};
use crate::runtime::call;
use crate::streams::{self, Handle};

fn instantiate(executable: &Out<u64>, graph: u64) -> Result {
    let copy = graph::copy_of(graph)?;
    copy.in_order()?;
    require(!executable.is_null())?;
    executable.set(graph::insert(copy))
}

fn give_nodes(
    graph: u64,
    room: &Out<u64>,
    count: &Out<usize>,
    choose: impl Fn(&Graph) -> Vec<u64>,
) -> Result {
    give_list(&graph::with(graph, |graph| Ok(choose(graph)))?, room, count)
}

/// `change` gets the dependencies of each node of `to`, and its partner in `from`.
fn change_edges(
    graph: u64,
    [from, to]: [In<u64>; 2],
    count: usize,
    change: fn(&mut Vec<u64>, u64) -> Result,
) -> Result {
    let edges = from.first(count)?.into_iter().zip(to.first(count)?);
    graph::with(graph, |graph| {
        for (from, to) in edges {
            graph.node(from)?;
            change(&mut graph.node(to)?.dependencies, from)?;
        }
        Ok(())
    })
}

/// The `hipGraphExecUpdateResult` of giving `old` the steps of `new`, and the node at fault.
fn difference(old: &Graph, new: &Graph) -> Option<(u32, u64)> {
    const OTHER_TOPOLOGY: u32 = 2;
    const OTHER_TYPE: u32 = 3;
    let numbered_edges = |graph: &Graph| {
        let handles = Vec::from_iter(graph.nodes.keys().copied());
        let number = |node| handles.binary_search(&node).ok();
        std::collections::BTreeSet::from_iter(
            graph.edges().map(|(from, to)| (number(from), number(to))),
        )
    };
    if old.nodes.len() != new.nodes.len() || numbered_edges(old) != numbered_edges(new) {
        return Some((OTHER_TOPOLOGY, 0));
    }
    let mut pairs = old.nodes.values().zip(&new.nodes);
    pairs.find_map(|(old, (&handle, new))| {
        (old.step.node_type() != new.step.node_type()).then_some((OTHER_TYPE, handle))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphCreate(graph: Out<u64>, flags: u32) -> Status {
    call(|| require(flags == 0 && !graph.is_null()).and_then(|()| graph.set(graph::create())))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphClone(clone: Out<u64>, graph: u64) -> Status {
    call(|| {
        require(!clone.is_null())
            .and_then(|()| clone.set(graph::insert(graph::copy_of(graph)?.renumbered())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphDestroy(graph: u64) -> Status {
    call(|| graph::destroy(graph))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphInstantiate(executable: Out<u64>, graph: u64) -> Status {
    call(|| instantiate(&executable, graph))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphInstantiateWithFlags(
    executable: Out<u64>,
    graph: u64,
    flags: u64,
) -> Status {
    call(|| require(flags < 16).and_then(|()| instantiate(&executable, graph)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecDestroy(executable: u64) -> Status {
    call(|| graph::destroy(executable))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphLaunch(executable: u64, stream: Handle) -> Status {
    call(|| streams::describe(stream).and_then(|_| graph::copy_of(executable)?.launch(stream)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphUpload(executable: u64, stream: Handle) -> Status {
    call(|| graph::with(executable, |_| Ok(())).and(streams::describe(stream).map(drop)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecUpdate(
    executable: u64,
    graph: u64,
    at_fault: Out<u64>,
    outcome: Out<u32>,
) -> Status {
    call(|| {
        let new = graph::copy_of(graph)?;
        let found = graph::with(executable, |old| {
            let found = difference(old, &new);
            let pairs = old.nodes.values_mut().zip(new.nodes.into_values());
            pairs
                .filter(|_| found.is_none())
                .for_each(|(old, new)| old.step = new.step);
            Ok(found)
        })?;
        let (code, node) = found.unwrap_or_default();
        outcome.set_if_wanted(code);
        at_fault.set_if_wanted(node);
        Status::GRAPH_UPDATE_FAILURE.unless(found.is_none())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphGetNodes(graph: u64, nodes: Out<u64>, count: Out<usize>) -> Status {
    call(|| {
        give_nodes(graph, &nodes, &count, |graph| {
            graph.nodes.keys().copied().collect()
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphGetRootNodes(graph: u64, nodes: Out<u64>, count: Out<usize>) -> Status {
    call(|| {
        give_nodes(graph, &nodes, &count, |graph| {
            let roots = graph
                .nodes
                .iter()
                .filter(|(_, node)| node.dependencies.is_empty());
            roots.map(|(&handle, _)| handle).collect()
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphGetEdges(
    graph: u64,
    from: Out<u64>,
    to: Out<u64>,
    count: Out<usize>,
) -> Status {
    call(|| {
        require(from.is_null() == to.is_null())?;
        give_nodes(graph, &from, &count, |graph| {
            graph.edges().map(|edge| edge.0).collect()
        })?;
        give_nodes(graph, &to, &count, |graph| {
            graph.edges().map(|edge| edge.1).collect()
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetDependencies(
    node: u64,
    nodes: Out<u64>,
    count: Out<usize>,
) -> Status {
    call(|| {
        give_nodes(graph::owner_of(node)?, &nodes, &count, |graph| {
            let found = graph.nodes.get(&node);
            found.map(|it| it.dependencies.clone()).unwrap_or_default()
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetDependentNodes(
    node: u64,
    nodes: Out<u64>,
    count: Out<usize>,
) -> Status {
    call(|| {
        give_nodes(graph::owner_of(node)?, &nodes, &count, |graph| {
            graph
                .edges()
                .filter(|edge| edge.0 == node)
                .map(|edge| edge.1)
                .collect()
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphAddDependencies(
    graph: u64,
    from: In<u64>,
    to: In<u64>,
    count: usize,
) -> Status {
    call(|| {
        change_edges(graph, [from, to], count, |all, one| {
            require(!all.contains(&one)).map(|()| all.push(one))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphRemoveDependencies(
    graph: u64,
    from: In<u64>,
    to: In<u64>,
    count: usize,
) -> Status {
    call(|| {
        change_edges(graph, [from, to], count, |all, one| {
            require(all.contains(&one)).map(|()| all.retain(|&other| other != one))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetType(node: u64, node_type: Out<i32>) -> Status {
    call(|| {
        graph::with(graph::owner_of(node)?, |graph| {
            node_type.set(graph.node(node)?.step.node_type())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphDestroyNode(node: u64) -> Status {
    call(|| {
        let removed = graph::with(graph::owner_of(node)?, |graph| {
            graph
                .nodes
                .values_mut()
                .for_each(|it| it.dependencies.retain(|&other| other != node));
            Ok(graph.nodes.remove(&node))
        });
        removed.map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeSetEnabled(executable: u64, node: u64, is_enabled: u32) -> Status {
    call(|| {
        graph::with(executable, |graph| {
            graph
                .node(node)
                .map(|node| node.is_enabled = is_enabled != 0)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphNodeGetEnabled(
    executable: u64,
    node: u64,
    is_enabled: Out<u32>,
) -> Status {
    call(|| {
        graph::with(executable, |graph| {
            is_enabled.set(graph.node(node)?.is_enabled.into())
        })
    })
}
