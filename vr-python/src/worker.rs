//! Running a job without the GIL.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use vr_tasks::{Control, Event};

/// How often the waiting thread lets Python handle signals.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

/// Runs `job` on `threads` new threads, and returns its result and its notices. An exception from
/// a signal handler, such as Ctrl-C's, cancels it and is raised once it has stopped.
///
/// The threads end with the job. A lasting pool would have no threads in a forked child, whose
/// first job would then wait for ever.
pub fn run<T: Send>(
    py: Python,
    threads: usize,
    job: impl FnOnce(&mut Control) -> PyResult<T> + Send,
) -> PyResult<(T, Vec<String>)> {
    let cancel = Arc::new(AtomicBool::new(false));
    let watched = || {
        let mut notices = Vec::new();
        let listener = Box::new(|event: Event| {
            if let Event::Notice(text) = event {
                notices.push(text.to_owned());
            }
        });
        let result = job(&mut Control { listener, cancel: cancel.clone(), ..Control::default() });
        Ok((result?, notices))
    };
    py.detach(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| PyOSError::new_err(error.to_string()))?;
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(watched())));
            loop {
                match receiver.recv_timeout(SIGNAL_PERIOD) {
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| cancel.store(true, Ordering::Relaxed))?,
                    // Only a panic drops the sender unused, and the scope passes that on.
                    sent => return sent.map_err(|error| PyOSError::new_err(error.to_string()))?,
                }
            }
        })
    })
}
