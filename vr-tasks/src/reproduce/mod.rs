//! The papers' experiments, with each claim set beside what was measured. Every verdict is computed
//! from the runs. It needs the feature `reproduce`.
//!
//! ```
//! use vr_tasks::Control;
//! use vr_tasks::reproduce::{Part, Reproduction};
//!
//! let quick = Reproduction { seeds: 2, share: 0.01, ..Reproduction::default() };
//! let findings = quick.run(&[Part::ToyRandom], &mut Control::default())?;
//! for claim in &findings.parts[0].claims {
//!     println!("{}: {}", claim.verdict, claim.statement);
//! }
//! # Ok::<(), vr_tasks::TaskError>(())
//! ```

mod chapter;
mod claim;
mod data;
mod models;
mod slopes;
mod svrg;
mod toy;

use std::path::PathBuf;

pub use claim::{Claim, Verdict};
use serde::Serialize;
use vr_core::Error;

use crate::compare::report::Block;
use crate::compare::report::race::BANDS;
use crate::compare::report::table::Table;
use crate::compare::{Comparison, Protocol, Report};
use crate::{Control, TaskError};

const SOURCES: &str = "The thesis is Liang Zhang, Variance Reduction for Non-Convex Stochastic \
    Optimization (ETH Zürich, 2021). The SVRG paper is Hannah, Liu, O'Connor and Yin, Breaking the \
    Span Assumption Yields Fast Finite-Sum Minimization (2018). Claims are paraphrased. One method \
    is better than another only if its 95% confidence interval lies wholly below the other's. \
    A method ran away if its objective ended clearly above its start.";

/// One experiment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Equation (5.1) on random data.
    ToyRandom,
    /// Equation (5.1) on Boston housing, raw and standardised.
    ToyBoston,
    /// Equation (5.2) on California housing.
    California,
    /// Softmax regression on MNIST.
    MnistSoftmax,
    /// A network on MNIST.
    MnistNetwork,
    /// ε⁻³ against ε⁻⁴.
    Slopes,
    /// SVRG against SAGA and SDCA.
    Svrg,
}

impl Part {
    /// Every part. The first five are chapter 5 of the thesis.
    pub const ALL: [Self; 7] = [
        Self::ToyRandom,
        Self::ToyBoston,
        Self::California,
        Self::MnistSoftmax,
        Self::MnistNetwork,
        Self::Slopes,
        Self::Svrg,
    ];

    /// Its spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::ToyRandom => "toy-random",
            Self::ToyBoston => "toy-boston",
            Self::California => "california",
            Self::MnistSoftmax => "mnist-softmax",
            Self::MnistNetwork => "mnist-network",
            Self::Slopes => "slopes",
            Self::Svrg => "svrg",
        }
    }

    /// The part of this name, or those of `chapter5` or `all`.
    pub fn named(name: &str) -> Result<&'static [Self], TaskError> {
        let name = name.to_ascii_lowercase();
        match (name.as_str(), Self::ALL.iter().position(|part| part.name() == name)) {
            ("all", _) => Ok(&Self::ALL),
            ("chapter5", _) => Ok(&Self::ALL[..5]),
            (_, Some(at)) => Ok(&Self::ALL[at..=at]),
            (_, None) => {
                let expected =
                    format!("one of all, chapter5, {}", Self::ALL.map(Self::name).join(", "));
                Err(TaskError::Spelling { text: name, expected })
            }
        }
    }
}

/// How to run the experiments.
#[derive(Debug, Clone, PartialEq)]
pub struct Reproduction {
    /// The runs of each method; 10 by default.
    pub seeds: usize,
    /// The first seed.
    pub seed: u64,
    /// Multiplies the work of each run, by more than 0 and at most 100; 1 by default.
    pub share: f64,
    /// A folder with the public files. Without one, they are downloaded into the user's cache.
    pub data: Option<PathBuf>,
}

impl Default for Reproduction {
    fn default() -> Self {
        Self { seeds: 10, seed: 0, share: 1.0, data: None }
    }
}

/// What one experiment found.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// Begins the names of its files.
    pub name: String,
    /// Its heading.
    pub title: String,
    /// The paper's claims about it.
    pub claims: Vec<Claim>,
    /// In chapter 5, the race of the six methods, and then those of the controls.
    pub comparisons: Vec<Comparison>,
    /// Its setup, results and figures.
    #[serde(skip)]
    report: Report,
}

/// What all the experiments found.
#[derive(Debug, Clone, Serialize)]
pub struct Findings {
    /// In the order of [`Part::ALL`].
    pub parts: Vec<Finding>,
}

impl Reproduction {
    /// Checks that each value is in its range.
    pub fn check(&self) -> Result<(), TaskError> {
        let holds = self.share > 0.0 && self.share <= 100.0;
        Error::unless(holds, "the share of the work", "above 0 and at most 100", self.share)?;
        Ok(self.protocol(1.0).check()?)
    }

    /// Runs `parts`. All their data is fetched first, so that a missing file wastes no work.
    pub fn run(&self, parts: &[Part], control: &mut Control) -> Result<Findings, TaskError> {
        self.check()?;
        let source = data::Source::new(self.data.as_deref(), parts, control)?;
        let mut found = Vec::new();
        for part in Part::ALL.into_iter().filter(|part| parts.contains(part)) {
            match part {
                Part::ToyRandom => found.push(toy::random(self, control)?),
                Part::ToyBoston => found.extend(toy::boston(self, &source, control)?),
                Part::California => found.push(models::california(self, &source, control)?),
                Part::MnistSoftmax => found.push(models::softmax(self, &source, control)?),
                Part::MnistNetwork => found.push(models::network(self, &source, control)?),
                Part::Slopes => found.push(slopes::run(self, control)?),
                Part::Svrg => found.push(svrg::run(self, control)?),
            }
        }
        Ok(Findings { parts: found })
    }

    /// Untuned runs that draw this many `samples` at full size.
    fn protocol(&self, samples: f64) -> Protocol {
        let budget = (self.share * samples).ceil() as u64;
        Protocol { trials: 0, seeds: self.seeds, seed: self.seed, ..Protocol::new(budget) }
    }
}

impl Findings {
    /// Each experiment's setup, results, figures and claims.
    pub fn report(&self) -> Report {
        let mut blocks = vec![Block::Text(SOURCES.into()), Block::Text(BANDS.into())];
        let (mut sheets, mut all_claims) = (Vec::new(), Vec::new());
        for Finding { name, title, claims, report, .. } in &self.parts {
            let cells = |claim: &Claim| {
                [claim.statement.clone(), claim.measured.clone(), claim.verdict.to_string()]
            };
            let table = Table::new(["claim", "measured", "verdict"], claims.iter().map(cells));
            all_claims
                .extend(table.rows.iter().map(|row| [std::slice::from_ref(name), row].concat()));
            blocks.push(Block::Heading(title.clone()));
            blocks.extend(report.blocks.iter().cloned());
            blocks.push(Block::Table(Table { is_prose: true, ..table }));
            sheets.extend(report.sheets.iter().cloned());
        }
        sheets.push((
            "claims".into(),
            Table::new(["part", "claim", "measured", "verdict"], all_claims),
        ));
        Report { title: "The papers' claims, and what was measured".into(), blocks, sheets }
    }
}
