//! Standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use vr_tasks::Event;

/// Prints a line on standard error. If nobody reads that, the work goes on regardless.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Prints a job's notices and, on a terminal, a progress bar that is cleared when dropped.
pub fn listener() -> impl FnMut(Event) {
    const TICKS: u64 = 1000;
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {wide_msg}");
    let bar = ProgressBar::new(TICKS).with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let mut drawn_at = Instant::now();
    move |event| match event {
        Event::Notice(text) => bar.suspend(|| say(text)),
        Event::Runs { title, done, planned } => {
            bar.set_message(format!("run {done} of {planned}: {}", title.escape_debug()));
            bar.set_position(done as u64 * TICKS / planned as u64);
        }
        Event::Progress { passes, budget, latest } => {
            if !bar.is_hidden() && drawn_at.elapsed() > Duration::from_millis(100) {
                let objective = latest.and_then(|review| review.objective);
                let objective = objective.map_or(String::new(), |f| format!(", objective {f:.6e}"));
                bar.set_message(format!("pass {passes:.1} of at most {budget}{objective}"));
                bar.set_position((passes / budget * TICKS as f64) as u64);
                drawn_at = Instant::now();
            }
        }
    }
}
