//! Why a job could not be done.

use std::io;
use std::path::{Path, PathBuf};

/// Bad settings, bad data, or a file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum TaskError {
    #[error(transparent)]
    Setting(#[from] vr_core::Error),
    #[error(transparent)]
    Model(#[from] vr_models::ModelError),
    #[error(transparent)]
    Pairing(#[from] vr_mirror::PairingError),
    #[error(transparent)]
    Data(#[from] vr_datasets::SettingError),
    #[error(transparent)]
    Plan(#[from] vr_core::PlanError),
    #[cfg(feature = "reproduce")]
    #[error(transparent)]
    Fetch(#[from] vr_datasets::public::FetchError),
    #[error("{text:?} is not {expected}")]
    Spelling { text: String, expected: String },
    #[error("the data has no targets; name a file of labels or a target column")]
    NoTargets,
    #[error(
        "every target is {0}, so there is nothing to classify; for a constant, choose the squared loss"
    )]
    OneClass(String),
    #[error("the {loss} loss needs {needed}, but the targets are {found}")]
    Targets { loss: &'static str, needed: &'static str, found: String },
    #[error("the validation data cannot be used: {0}")]
    Validation(String),
    #[error("{setting} does not apply to {context}")]
    Inapplicable { setting: String, context: String },
    #[error("the data is too large for {0}: the objective overflows at the start; scale it down")]
    Overflow(&'static str),
    #[error("the fit needs about {} MiB of memory beside the data, which is not available", .0.div_ceil(1 << 20))]
    Memory(u64),
    #[error("{0}")]
    Contradiction(&'static str),
    #[error("{value:.3e} in row {row}, column {column} is too large to square in {float}")]
    TooLarge { row: usize, column: usize, value: f64, float: &'static str },
    #[error("every value in column {0} is below 1e-150, which is too small to square")]
    TooSmall(usize),
    #[error("AUC needs two classes, but the targets are {0}")]
    TwoClasses(String),
    #[error(
        "{0} gains without risk, so without a constraint no portfolio is best; \
         leave an asset out, or keep the weights long-only"
    )]
    Riskless(String),
    #[error("the scores of row {0} overflow")]
    Scores(usize),
    #[error("{name}: {cause}")]
    Entrant { name: String, cause: Box<Self> },
    #[error("cannot start a thread: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("interrupted")]
    Interrupted,
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
}

impl TaskError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }

    pub(crate) fn file(path: &Path, cause: impl Into<String>) -> Self {
        Self::File { path: path.into(), cause: cause.into() }
    }
}
