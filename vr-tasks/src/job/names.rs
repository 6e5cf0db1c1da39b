//! The choices that a job takes by name, and their spellings.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use vr_core::Preset;
use vr_finite_sum::rowwise::Algorithm;

use crate::TaskError;

/// A loss, before its scale is known. [`vr_models::Loss`] has the formulas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are those of `vr_models::Loss`")]
pub enum LossKind {
    Logistic,
    Softmax,
    Squared,
    Huber,
    SquaredHinge,
    Cauchy,
}

/// The algorithm of a fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum MethodKind {
    /// Whichever suits the problem.
    #[default]
    Auto,
    /// A preset of the recursive estimator.
    Recursive(Preset),
    /// SVRG, SAGA or SAG, for a linear model.
    Rowwise(Algorithm),
    /// Dual coordinate ascent, for a linear model.
    Sdca,
}

/// The algorithm of a bilevel, minimax or compositional job. [`MethodKind`] is its estimator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum SolverKind {
    /// Whichever suits the problem.
    #[default]
    Auto,
    /// Algorithm 2: bilevel, with the Neumann series.
    Alg2,
    /// Bilevel, with a warm-started auxiliary vector.
    Soba,
    /// SOBA with SAGA's memory.
    Saba,
    /// Algorithm 3: minimax.
    Alg3,
    /// Stochastic gradient descent-ascent.
    Sgda,
    /// Algorithm 4: compositional.
    Alg4,
    /// Stochastic compositional gradient descent.
    Scgd,
}

/// The set in which the weights must lie. Intercepts stay free.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Constraint {
    /// `nonnegative`: w ≥ 0.
    NonNegative,
    /// `simplex`: w ≥ 0 and Σ w = 1.
    Simplex,
    /// `ball:R`: ‖w‖₂ ≤ R.
    Ball(f64),
    /// `l1-ball:R`: ‖w‖₁ ≤ R.
    L1Ball(f64),
    /// `box:LO,HI`: LO ≤ w ≤ HI.
    Box(f64, f64),
}

/// The distance in which the weights take their steps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Geometry {
    /// `euclidean`.
    Euclidean,
    /// `entropy`, for the simplex or non-negative weights.
    Entropy,
    /// `p-norm:P`, with 1 < P ≤ 2.
    PNorm(f64),
}

impl LossKind {
    /// Every loss.
    pub const ALL: [Self; 6] = [
        Self::Logistic,
        Self::Softmax,
        Self::Squared,
        Self::Huber,
        Self::SquaredHinge,
        Self::Cauchy,
    ];

    /// The loss itself. Only Huber and Cauchy use `scale`.
    pub fn at_scale(self, scale: f64) -> vr_models::Loss {
        use vr_models::Loss;
        match self {
            Self::Logistic => Loss::Logistic,
            Self::Softmax => Loss::Softmax,
            Self::Squared => Loss::Squared,
            Self::Huber => Loss::Huber { scale },
            Self::SquaredHinge => Loss::SquaredHinge,
            Self::Cauchy => Loss::Cauchy { scale },
        }
    }

    /// Its spelling.
    pub fn name(self) -> &'static str {
        self.at_scale(1.0).name()
    }
}

impl MethodKind {
    /// Every method.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let rowwise = [Algorithm::Svrg, Algorithm::Saga, Algorithm::Sag].map(Self::Rowwise);
        let named = Preset::ALL.map(Self::Recursive).into_iter().chain(rowwise);
        [Self::Auto].into_iter().chain(named).chain([Self::Sdca])
    }

    /// Its spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Recursive(preset) => preset.name(),
            Self::Rowwise(Algorithm::Svrg) => "svrg",
            Self::Rowwise(Algorithm::Saga) => "saga",
            Self::Rowwise(Algorithm::Sag) => "sag",
            Self::Sdca => "sdca",
        }
    }
}

impl SolverKind {
    /// Every solver.
    pub const ALL: [Self; 8] = [
        Self::Auto,
        Self::Alg2,
        Self::Soba,
        Self::Saba,
        Self::Alg3,
        Self::Sgda,
        Self::Alg4,
        Self::Scgd,
    ];

    /// Its spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Alg2 => "alg2",
            Self::Soba => "soba",
            Self::Saba => "saba",
            Self::Alg3 => "alg3",
            Self::Sgda => "sgda",
            Self::Alg4 => "alg4",
            Self::Scgd => "scgd",
        }
    }
}

macro_rules! spelt_by_name {
    ($($choice:ty: $all:expr),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(self.name())
            }
        }

        impl FromStr for $choice {
            type Err = TaskError;

            fn from_str(text: &str) -> Result<Self, TaskError> {
                one_of(text, $all.into_iter())
            }
        }
    )*};
}
spelt_by_name!(LossKind: Self::ALL, MethodKind: Self::all(), SolverKind: Self::ALL);

impl fmt::Display for Constraint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NonNegative => write!(formatter, "nonnegative"),
            Self::Simplex => write!(formatter, "simplex"),
            Self::Ball(radius) => write!(formatter, "ball:{radius}"),
            Self::L1Ball(radius) => write!(formatter, "l1-ball:{radius}"),
            Self::Box(lower, upper) => write!(formatter, "box:{lower},{upper}"),
        }
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Euclidean => write!(formatter, "euclidean"),
            Self::Entropy => write!(formatter, "entropy"),
            Self::PNorm(p) => write!(formatter, "p-norm:{p}"),
        }
    }
}

impl FromStr for Constraint {
    type Err = TaskError;

    fn from_str(text: &str) -> Result<Self, TaskError> {
        let (name, numbers) = name_and_numbers(text);
        match (name.as_str(), numbers.as_deref()) {
            ("nonnegative", Some([])) => Ok(Self::NonNegative),
            ("simplex", Some([])) => Ok(Self::Simplex),
            ("ball", Some(&[radius])) => Ok(Self::Ball(radius)),
            ("l1-ball", Some(&[radius])) => Ok(Self::L1Ball(radius)),
            ("box", Some(&[lower, upper])) => Ok(Self::Box(lower, upper)),
            _ => Err(misspelt(text, "nonnegative, simplex, ball:R, l1-ball:R, box:LO,HI")),
        }
    }
}

impl FromStr for Geometry {
    type Err = TaskError;

    fn from_str(text: &str) -> Result<Self, TaskError> {
        let (name, numbers) = name_and_numbers(text);
        match (name.as_str(), numbers.as_deref()) {
            ("euclidean", Some([])) => Ok(Self::Euclidean),
            ("entropy", Some([])) => Ok(Self::Entropy),
            ("p-norm", Some(&[p])) => Ok(Self::PNorm(p)),
            _ => Err(misspelt(text, "euclidean, entropy, p-norm:P")),
        }
    }
}

macro_rules! serialize_as_spelt {
    ($($choice:ty),*) => {$(
        impl Serialize for $choice {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $choice {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}
serialize_as_spelt!(LossKind, MethodKind, SolverKind, Constraint, Geometry);

pub(crate) fn one_of<T: fmt::Display>(
    text: &str,
    all: impl Iterator<Item = T> + Clone,
) -> Result<T, TaskError> {
    let found = all.clone().find(|choice| choice.to_string().eq_ignore_ascii_case(text));
    found.ok_or_else(|| {
        misspelt(text, &all.map(|choice| choice.to_string()).collect::<Vec<_>>().join(", "))
    })
}

/// Splits `name:1,2`. The numbers are `None` if one of them is not a number.
fn name_and_numbers(text: &str) -> (String, Option<Vec<f64>>) {
    let (name, list) = text.split_once(':').unwrap_or((text, ""));
    let numbers = list.split_terminator(',').map(|number| number.trim().parse().ok());
    (name.to_ascii_lowercase(), numbers.collect())
}

fn misspelt(text: &str, choices: &str) -> TaskError {
    TaskError::Spelling { text: text.into(), expected: format!("one of {choices}") }
}
