//! The same work for many files, on all cores.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::{self, Failure, Outcome};
use crate::heap;

/// As much as a main thread has, so that how deep a file may nest does not depend on its worker.
const STACK_SIZE: usize = 8 << 20;

/// Opening a file is quick, so this many are worth a thread.
const FILES_FOR_EACH_READER: usize = 64;
/// More would only wait for each other in the kernel.
const MOST_READERS: usize = 8;

/// The result of `work` for each source, in order, or else all the failures. A single source costs
/// no thread. For more, a terminal shows a progress bar.
pub fn each_source<T: Sync, R: Send + Sync>(
    sources: &[T],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&T) -> Outcome<R> + Sync,
) -> Outcome<Vec<R>> {
    if let [only] = sources {
        return Ok(vec![work(only)?]);
    }
    let progress = progress_bar(sources.len());
    let outcomes = map(sources, jobs.map_or_else(cores, usize::from), |source| {
        heap::expect_much();
        let outcome = work(source);
        progress.inc(1);
        outcome
    });
    progress.finish_and_clear();
    Failure::gather(outcomes)
}

/// The result of `read` for each file, in order, or else the first failure.
pub fn each_file<T: Sync, R: Send + Sync>(
    files: &[T],
    read: impl Fn(&T) -> Outcome<R> + Sync,
) -> Outcome<Vec<R>> {
    match files.len() / FILES_FOR_EACH_READER {
        0 => files.iter().map(read).collect(),
        wanted => map(files, wanted.min(MOST_READERS).min(cores()), |file| {
            heap::expect_much();
            read(file)
        })
        .into_iter()
        .collect(),
    }
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn map<T: Sync, R: Send + Sync>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work_through = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // If the system has no thread to spare, the others do its share.
            let _ = thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, work_through);
        }
        work_through();
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}

/// It hides itself unless standard error is a terminal.
fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("Assembling [{bar:40}] {pos}/{len}, {eta} left");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(length as u64).with_style(style);
    failure::print_above(&bar);
    bar
}
