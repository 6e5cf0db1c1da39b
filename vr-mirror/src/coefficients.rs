//! A number for each coordinate, stored once if they are all the same.

use vr_core::{Buffer, Error, Real};

#[derive(Debug, Clone)]
pub enum Coefficients<F: Real = f64> {
    Same(F),
    Each(Buffer<F>),
}

/// Runs `$body` with `$values` iterating over the coefficients. The body is compiled once for
/// each storage, so that a loop in it has no branch.
macro_rules! with_values {
    ($values:ident in $coefficients:expr, $length:expr => $body:expr) => {
        match $coefficients {
            $crate::coefficients::Coefficients::Same(value) => {
                let value = *value;
                // Unlike `repeat`, a mapped range zips into a counted loop.
                let $values = (0..$length).map(move |_| value);
                $body
            }
            $crate::coefficients::Coefficients::Each(values) => {
                let $values = values.iter().copied();
                $body
            }
        }
    };
}
pub(crate) use with_values;

impl<F: Real> Coefficients<F> {
    /// NaN past the end, which only a step that was never prepared can reach.
    pub fn at(&self, index: usize) -> F {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values.get(index).copied().unwrap_or(F::nan()),
        }
    }

    #[inline(always)]
    pub fn stored(&self) -> &[F] {
        match self {
            Self::Same(value) => std::slice::from_ref(value),
            Self::Each(values) => values,
        }
    }

    #[inline(always)]
    pub fn stored_mut(&mut self) -> &mut [F] {
        match self {
            Self::Same(value) => std::slice::from_mut(value),
            Self::Each(values) => values,
        }
    }

    pub fn check_length(&self, name: &'static str, length: usize) -> Result<(), Error> {
        match self {
            Self::Same(_) => Ok(()),
            Self::Each(values) => Error::unless_length(name, length, values.len()),
        }
    }
}

impl Coefficients {
    pub fn each(values: &[f64]) -> Self {
        Self::Each(values.into())
    }

    pub fn rounded<F: Real>(&self) -> Coefficients<F> {
        match self {
            Self::Same(value) => Coefficients::Same(F::of(*value)),
            Self::Each(values) => {
                let rounded: Vec<F> = values.iter().map(|&value| F::of(value)).collect();
                Coefficients::Each(rounded.as_slice().into())
            }
        }
    }
}
