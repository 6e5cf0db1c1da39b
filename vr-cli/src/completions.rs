//! `vr completions`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Arguments, Outcome};

const EXAMPLES: &str = "Examples:
  source <(vr completions bash)
  vr completions fish > ~/.config/fish/completions/vr.fish";

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell that will run it
    shell: Shell,
}

impl Completions {
    pub fn run(&self) -> Outcome {
        // `generate` panics if it cannot write, as into a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "vr", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
