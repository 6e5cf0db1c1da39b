//! Ctrl-C: the command ends promptly, but never while it has work to save.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use crate::console::say;

/// The exit status after Ctrl-C.
pub const INTERRUPTED: u8 = 130;
/// How long a solver has to stop by itself, and so give a full report.
const GRACE: Duration = Duration::from_millis(500);

/// What the command is doing, which decides what Ctrl-C does.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    /// Ctrl-C ends the process at once.
    #[default]
    Reading,
    /// Ctrl-C sets the flag, and ends the process if the job does not stop soon.
    Solving,
    /// There is work to save. Ctrl-C sets the flag, and only a second one ends the process.
    Saving,
}

#[derive(Default)]
struct State {
    stage: Stage,
    last_words: String,
}

/// The process's one handler of Ctrl-C.
#[derive(Clone, Default)]
pub struct Interrupt {
    flag: Arc<AtomicBool>,
    state: Arc<Mutex<State>>,
}

impl Interrupt {
    pub fn catch() -> Result<Self, ctrlc::Error> {
        let interrupt = Self::default();
        let handler = interrupt.clone();
        ctrlc::set_handler(move || handler.respond())?;
        Ok(interrupt)
    }

    /// Set by Ctrl-C.
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.flag.clone()
    }

    pub fn enter(&self, stage: Stage) {
        self.state().stage = stage;
    }

    /// What to print on standard output if Ctrl-C ends the process.
    pub fn leave_with(&self, last_words: String) {
        self.state().last_words = last_words;
    }

    fn respond(&self) {
        let is_repeat = self.flag.swap(true, Ordering::Relaxed);
        // The pause also lets a save finish when a parent process passes the same signal on.
        if self.state().stage != Stage::Reading {
            thread::sleep(GRACE);
        }
        // Held to the end, so that the main thread cannot start a save or a second report.
        let state = self.state();
        if state.stage != Stage::Saving || is_repeat {
            say("interrupted");
            if !state.last_words.is_empty() {
                let _ = writeln!(io::stdout(), "{}", state.last_words);
            }
            process::exit(INTERRUPTED.into());
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
