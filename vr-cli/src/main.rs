//! The `vr` command: a thin front on `vr-tasks`.

mod auc;
mod clean;
mod compare;
mod completions;
mod console;
mod data_flags;
mod experiment;
mod fit;
mod flags;
mod inspect;
mod interrupt;
mod job;
mod portfolio;
mod predict;
mod report;
mod reproduce;
mod robust;
mod tune;

use std::error::Error;
use std::io;
use std::num::NonZero;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::interrupt::Interrupt;

type Outcome = Result<ExitCode, Box<dyn Error>>;

/// Variance-reduced stochastic optimisation on a data file.
#[derive(Parser)]
#[command(name = "vr", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Fit(Box<fit::Fit>),
    Tune(Box<tune::Tune>),
    Clean(Box<clean::Clean>),
    Auc(Box<auc::Auc>),
    Robust(Box<robust::Robust>),
    Portfolio(Box<portfolio::Allocate>),
    Predict(predict::Predict),
    Inspect(inspect::Inspect),
    Compare(Box<experiment::Recorded<compare::Compare>>),
    Reproduce(reproduce::Reproduce),
    Completions(completions::Completions),
}

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    run(command, threads).unwrap_or_else(|error| {
        if is_closed_pipe(&*error) {
            return ExitCode::SUCCESS;
        }
        if let Some(vr_tasks::TaskError::Interrupted) = error.downcast_ref() {
            console::say(error);
            return ExitCode::from(interrupt::INTERRUPTED);
        }
        // An error from any other file comes with its path.
        let place = if error.is::<io::Error>() { "standard output: " } else { "" };
        console::say(format!("error: {place}{error}"));
        ExitCode::from(2)
    })
}

fn run(command: Command, threads: Option<u16>) -> Outcome {
    let interrupt = Interrupt::catch()?;
    // Once its signal is caught, a limit on file size is an error like a full disk.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.map_or_else(cores, usize::from);
    // The main thread joins the pool, so that one thread means one thread.
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    match command {
        Command::Fit(fit) => fit.run(&interrupt),
        Command::Tune(tune) => tune.run(&interrupt),
        Command::Clean(clean) => clean.run(&interrupt),
        Command::Auc(auc) => auc.run(&interrupt),
        Command::Robust(robust) => robust.run(&interrupt),
        Command::Portfolio(portfolio) => portfolio.run(&interrupt),
        Command::Predict(predict) => predict.run(&interrupt),
        Command::Inspect(inspect) => inspect.run(),
        Command::Compare(compare) => compare.run(&interrupt),
        Command::Reproduce(reproduce) => reproduce.run(&interrupt),
        Command::Completions(completions) => completions.run(),
    }
}

/// Whether whoever reads our output has stopped, as `head` does.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let mut failures = causes.filter_map(<dyn Error>::downcast_ref::<io::Error>);
    failures.any(|failure| failure.kind() == io::ErrorKind::BrokenPipe)
}
