//! Why a model could not be built.

use crate::Architecture;

/// Data or settings that do not make an objective. Messages count rows from one.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum ModelError {
    #[error(transparent)]
    Setting(#[from] vr_core::Error),
    #[error("the data has no rows")]
    Empty,
    #[error("the {name} of row {} is {value}, but must be {range}", row + 1)]
    Row { row: usize, name: &'static str, range: &'static str, value: f64 },
    #[error("every sample weight is zero")]
    NoWeight,
    #[error("the {loss} loss cannot train {outputs} outputs")]
    Outputs { loss: &'static str, outputs: usize },
    #[error("the model would have {0} parameters, past the limit of {max}", max = Architecture::<f64>::MAX_PARAMETERS)]
    TooLarge(u128),
}
