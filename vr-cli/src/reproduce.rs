//! `vr reproduce`.

use std::path::PathBuf;

use clap::Args;
use vr_tasks::compare::Report;
use vr_tasks::reproduce::{Part, Reproduction};

use crate::Outcome;
use crate::compare::{ReportFlags, control};
use crate::interrupt::{Interrupt, Stage};

const EXAMPLES: &str = "Examples:
  vr reproduce --output report
  vr reproduce chapter5 --data-dir data
  vr reproduce toy-random slopes --seeds 3";

/// Run the papers' experiments, and set each claim beside what was measured
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Reproduce {
    #[arg(value_name = "NAME", default_value = "all", value_parser = Part::named, help = names())]
    parts: Vec<&'static [Part]>,
    /// A folder that holds the public data files [default: download them once, into the user's cache]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The runs of each method
    #[arg(long, value_name = "N", default_value_t = Reproduction::default().seeds)]
    seeds: usize,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Multiplies the work of each run: 0.1 gives a quick look
    #[arg(long, default_value_t = 1.0)]
    share: f64,
    #[command(flatten)]
    output: ReportFlags,
}

fn names() -> String {
    format!("all, chapter5, or any of {}", Part::ALL.map(Part::name).join(", "))
}

impl Reproduce {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        let Self { seeds, seed, share, .. } = *self;
        let reproduction = Reproduction { seeds, seed, share, data: self.data_dir.clone() };
        reproduction.check()?;
        if let Some(folder) = &self.output.output {
            Report::check_folder(folder, &[])?;
        }
        let findings = reproduction.run(&self.parts.concat(), &mut control(interrupt))?;
        interrupt.enter(Stage::Saving);
        self.output.finish(&findings.report(), &findings)
    }
}
