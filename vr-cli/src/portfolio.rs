//! `vr portfolio`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use vr_datasets::{DateOrder, Options, PriceOptions, Quoted, Returns, read_returns};
use vr_models::Float;
use vr_tasks::{Allocated, Holdings, Portfolio, PortfolioSettings};

use crate::Outcome;
use crate::console::say;
use crate::data_flags::{TableFlags, with_flags};
use crate::flags::{ConvexFlags, Precision};
use crate::interrupt::Interrupt;
use crate::job::OutputFlags;
use crate::report::Detail;

const EXAMPLES: &str = "Examples:
  vr portfolio prices.csv --ignore SPY --output weights.json
  vr portfolio returns.npy --input returns --risk-aversion 0.02 --constraint none";

/// Find the mean-variance weights of some assets
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("output", |flag| flag.help("Save the weights here, as JSON")))]
pub struct Allocate {
    /// A table or .npy with a column for each asset, and perhaps one of dates; - is standard input
    data: PathBuf,
    /// What the numbers are; returns are in percent
    #[arg(long, default_value = "prices", help_heading = "Data")]
    input: Input,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    ignore: Vec<String>,
    /// How to read a date like 01/02/03 [default: detected]
    #[arg(long, value_name = "dmy|mdy|ymd", help_heading = "Data")]
    date_order: Option<DateOrder>,
    #[command(flatten)]
    table: TableFlags,
    /// Minimises G·variance − mean of the portfolio's percent return [default: 0.1]
    #[arg(long, value_name = "G", help_heading = "Model")]
    risk_aversion: Option<f64>,
    /// long-only: weights of at least 0 that sum to 1; none: any weights, with any sum
    #[arg(long, value_name = "SET", default_value = "long-only", help_heading = "Model")]
    constraint: Holdings,
    #[command(flatten)]
    solving: ConvexFlags,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Input {
    Prices,
    Returns,
}

impl Allocate {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.solving.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let settings = self.solving.settings();
        let own =
            PortfolioSettings { risk_aversion: self.risk_aversion, constraint: self.constraint };
        own.check(&settings)?;
        let inputs = [self.data.as_path()].into_iter();
        let mut job = self.output.begin(settings.solver.name(), inputs, interrupt)?;

        let returns = job.load(|| self.read::<F>())?;
        let Allocated { portfolio, report } =
            job.solve(|control| vr_tasks::portfolio(&returns, &own, &settings, control))?;
        let save = portfolio.as_ref().map(|portfolio| |path: &Path| portfolio.save(path));
        job.finish(&report, save, || Ok(portfolio.iter().flat_map(details).collect()))
    }

    fn read<F: Float>(&self) -> Result<Returns<F>, String> {
        let table = Options { ignore: self.ignore.clone(), ..self.table.options() };
        read_prices(&self.data, self.input, self.date_order, table)
    }
}

pub fn read_prices<F: Float>(
    path: &Path,
    input: Input,
    date_order: Option<DateOrder>,
    table: Options,
) -> Result<Returns<F>, String> {
    let input = match input {
        Input::Prices => Quoted::Prices,
        Input::Returns => Quoted::Returns,
    };
    let options = PriceOptions { input, date_order, table };
    let returns = read_returns(path, &options).map_err(|e| with_flags(&e.to_string()))?;
    returns.notices.iter().for_each(|notice| say(with_flags(notice)));
    Ok(returns)
}

/// The JSON lists every asset in the file's order, and the text those that are held, by weight.
fn details(portfolio: &Portfolio) -> [Detail; 3] {
    let Portfolio { assets, weights, mean_return, volatility, .. } = portfolio;
    let pairs = || assets.iter().zip(weights.iter().copied());
    let all: Value =
        pairs().map(|(asset, weight)| json!({ "asset": asset, "weight": weight })).collect();
    let mut held: Vec<_> = pairs().filter(|&(_, weight)| weight != 0.0).collect();
    held.sort_by(|a, b| b.1.total_cmp(&a.1));
    let width = held.iter().map(|(asset, _)| asset.chars().count()).max().unwrap_or(0);
    let line = |&(asset, weight): &(&String, f64)| {
        format!("{:width$} {weight:9.6}", asset.replace(char::is_control, " "))
    };
    let mut lines: Vec<String> = held.iter().map(line).collect();
    if held.len() < assets.len() {
        lines.push(format!("assets with no weight: {}", assets.len() - held.len()));
    }
    [
        Detail::new("return", mean_return, format!("{mean_return:.4}% a period")),
        Detail::new("volatility", volatility, format!("{volatility:.4}% a period")),
        Detail::new("weights", all, lines.join("\n")),
    ]
}
