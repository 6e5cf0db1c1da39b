//! Many runs side by side, each on one core.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use crate::{Control, Event, TaskError};

/// Does the runs of one experiment, and reports them as one progress.
pub(crate) struct Crew<'a, 'b> {
    control: &'a mut Control<'b>,
    title: &'a str,
    done: usize,
    planned: usize,
}

impl<'a, 'b> Crew<'a, 'b> {
    pub(crate) fn new(control: &'a mut Control<'b>, title: &'a str, planned: usize) -> Self {
        Self { control, title, done: 0, planned }
    }

    pub(crate) fn cancel(&self) -> Arc<AtomicBool> {
        self.control.cancel.clone()
    }

    /// Says how many runs are still expected.
    pub(crate) fn expect(&mut self, runs: usize) {
        self.planned = self.done + runs;
    }

    /// The results of `run` on each job, in order, with as many threads as the current rayon pool.
    ///
    /// They are not that pool's threads: one that waited for a part of its own sum would take up
    /// another run, with its clock still going.
    pub(crate) fn map<J: Sync, R: Send>(
        &mut self,
        jobs: &[J],
        run: impl Fn(&J) -> Result<R, TaskError> + Sync,
    ) -> Result<Vec<R>, TaskError> {
        let (next, cancel) = (AtomicUsize::new(0), self.cancel());
        let work = |results: mpsc::Sender<_>| loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(index) else { return };
            if cancel.load(Ordering::Relaxed) || results.send((index, run(job))).is_err() {
                return;
            }
        };
        let mut finished = Vec::with_capacity(jobs.len());
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in vec![sender; rayon::current_num_threads().min(jobs.len())] {
                let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
                scope.spawn(move || alone.install(|| work(sender)));
            }
            for (index, result) in receiver {
                if self.control.is_cancelled() {
                    break;
                }
                finished.push((index, result?));
                self.done += 1;
                let Self { title, done, planned, .. } = *self;
                (self.control.listener)(Event::Runs { title, done, planned });
            }
            Ok::<_, TaskError>(())
        })?;
        self.control.unless_cancelled()?;
        finished.sort_by_key(|(index, _)| *index);
        Ok(finished.into_iter().map(|(_, result)| result).collect())
    }
}
