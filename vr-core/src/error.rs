//! Why a run could not start.

/// A bad setting, or a problem that does not fit the request.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{name} must be {range}, but is {value}")]
    OutOfRange { name: &'static str, range: &'static str, value: f64 },
    #[error("{0} and {1} cannot be set together")]
    Conflict(&'static str, &'static str),
    #[error("{name} has {found} entries, but {expected} are needed")]
    Length { name: &'static str, expected: usize, found: usize },
    #[error("entry {index} of the start is {value}, but must be {range}")]
    Start { index: usize, range: &'static str, value: f64 },
    #[error("{request} needs {missing}, which this oracle does not offer")]
    Unsupported { request: &'static str, missing: &'static str },
}

impl Error {
    /// Passes `value` on if `holds`, and otherwise says that `name` must be `range`.
    pub fn unless(
        holds: bool,
        name: &'static str,
        range: &'static str,
        value: f64,
    ) -> Result<f64, Self> {
        if holds { Ok(value) } else { Err(Self::OutOfRange { name, range, value }) }
    }

    /// Passes `value` on if it is finite and above zero.
    pub fn unless_positive(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::unless(value.is_finite() && value > 0.0, name, "positive and finite", value)
    }

    /// Passes `value` on if it is finite and not below zero.
    pub fn unless_nonnegative(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::unless(value.is_finite() && value >= 0.0, name, "finite and at least 0", value)
    }

    /// Succeeds if `name` has the expected length.
    pub fn unless_length(name: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { name, expected, found }) }
    }
}
