//! The `vr` command: a thin front on `vr-tasks`.

mod compare;
mod console;
mod data_flags;
mod fit;
mod fit_flags;
mod inspect;
mod predict;

use std::error::Error;
use std::io;
use std::num::NonZero;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    Predict(predict::Predict),
    Inspect(inspect::Inspect),
    Compare(compare::Compare),
}

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    run(command, threads).unwrap_or_else(|error| {
        if is_closed_pipe(&*error) {
            return ExitCode::SUCCESS;
        }
        console::say(format!("error: {error}"));
        ExitCode::from(2)
    })
}

fn run(command: Command, threads: Option<u16>) -> Outcome {
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.map_or_else(cores, usize::from);
    // The main thread joins the pool, so that one thread means one thread.
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    match command {
        Command::Fit(fit) => fit.run(),
        Command::Predict(predict) => predict.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Compare(compare) => compare.run(),
    }
}

/// Whether whoever reads our output has stopped, as `head` does.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
