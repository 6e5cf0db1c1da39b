//! One L2 penalty for each feature, fitted on validation data.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;
use vr_core::Error;
use vr_mirror::Bounds;
use vr_models::Float;

use crate::bilevel::{self, Knobs, Part, Setup, holdout, validation_rows};
use crate::job::Prepared;
use crate::{Control, Fitted, Settings, TaskError, Training};

/// The most that a default bound lies from the shared penalty, as a power of e.
const WIDEST: f64 = 7.0;

/// The range of [`tune`]'s penalties. A bound that is left out is chosen from the data.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct PenaltyRange {
    /// The least penalty, above 0.
    pub min: Option<f64>,
    /// The greatest penalty.
    pub max: Option<f64>,
}

impl Settings {
    /// Refuses what is wrong for [`tune`] whatever the data.
    pub fn check_tune(&self, range: PenaltyRange) -> Result<(), TaskError> {
        for (name, bound) in [("the least penalty", range.min), ("the greatest penalty", range.max)]
        {
            let bound = bound.unwrap_or(1.0);
            Error::unless((1e-30..=1e30).contains(&bound), name, "from 1e-30 to 1e30", bound)?;
        }
        if let Some((min, max)) = range.min.zip(range.max) {
            Error::unless(min <= max, "the least penalty", "at most the greatest", min)?;
        }
        bilevel::check(self, "tuning", &[])
    }
}

/// Finds the penalties λ that minimise the mean loss on `validation` of the model
///
/// > argmin Σ sᵢ ℓ(xᵢ·w + b, yᵢ) / Σ sᵢ + ½ Σ λⱼ‖wⱼ‖²,
///
/// and returns that model, with its [`penalties`](crate::Model::penalties). Without `validation`,
/// a seeded quarter of `data` is held out, and the last fit uses all of it. The report's objective
/// is the validation loss, and its tolerance is 0.01 by default.
///
/// ```
/// use vr_datasets::generate::Generator;
/// use vr_tasks::{Control, PenaltyRange, Settings, Status, tune};
///
/// let data = Generator::default().classification::<f64>(2)?.data;
/// let (range, settings) = (PenaltyRange::default(), Settings::default());
/// let tuned = tune((&data).try_into()?, None, range, &settings, &mut Control::default())?;
/// assert_eq!(tuned.report.status, Status::Converged);
/// assert_eq!(tuned.model.unwrap().penalties.len(), data.features.columns());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline(never)]
pub fn tune<F: Float>(
    data: Training<F>,
    validation: Option<Training<F>>,
    range: PenaltyRange,
    settings: &Settings,
    control: &mut Control,
) -> Result<Fitted, TaskError> {
    let started = Instant::now();
    settings.check_tune(range)?;
    let data = Prepared::new(data, settings, control)?;
    let all = Part { samples: data.rows.samples()?, rows: None };
    let validation = validation.map(|rows| validation_rows(&data, rows)).transpose()?;
    let split;
    let parts = if let Some(validation) = &validation {
        [all, Part { samples: validation.samples()?, rows: None }]
    } else {
        split = holdout(&data, settings.seed)?;
        let (count, total) = (split.test.len(), all.len());
        control.notice(format!("validating on {count} of the {total} rows; the last fit uses all"));
        [&split.train, &split.test].map(|rows| Part { rows: Some(rows), ..all })
    };
    let mut setup = Setup::new(&data, parts, settings, started, control)?;
    let Some(Search { units, least, start, most }) = Search::choose(&mut setup, range, control)?
    else {
        return Ok(Fitted { model: None, report: setup.interrupted().report });
    };

    let identity = || {
        let mut identity = data.identity(settings);
        identity.data ^= validation.as_ref().map_or(0, |rows| rows.fingerprint().rotate_left(1));
        identity.settings.extend(
            [("job", json!("tune")), ("penalties", json!(range))]
                .map(|(name, value)| (name.into(), value)),
        );
        identity
    };
    let knobs = Knobs::Penalties { units: units.clone() };
    let region =
        (vec![F::of(start.ln()); units.len()], Bounds { lower: least.ln(), upper: most.ln() });
    let mut solved = setup.solve(knobs.clone(), region, &identity, control)?;
    if validation.is_none() && solved.report.has_answer() {
        setup.refit(all, knobs, &mut solved, control)?;
    }
    solved.record["penalty_range"] = json!({ "given": range, "factors": [least, most] });
    let mut model = setup.model(&data, &solved);
    if let Some(model) = &mut model {
        let penalty = |(x, unit): (&F, f64)| unit * x.wide().exp().clamp(least, most);
        model.penalties = solved.x.iter().zip(units).map(penalty).collect();
    }
    Ok(Fitted { model, report: solved.report })
}

/// Each penalty is its column's unit times a factor from `least` to `most`.
struct Search {
    units: Vec<f64>,
    least: f64,
    start: f64,
    most: f64,
}

impl Search {
    /// `None` if it was cancelled.
    fn choose<F: Float>(
        setup: &mut Setup<F>,
        range: PenaltyRange,
        control: &mut Control,
    ) -> Result<Option<Self>, TaskError> {
        let (columns, [training, validation]) = (setup.architecture.inputs(), setup.parts);
        if let Some((least, most)) = range.min.zip(range.max) {
            // The penalty of a fit.
            let start = training.samples.total_weight().recip().clamp(least, most);
            return Ok(Some(Self { units: vec![1.0; columns], least, start, most }));
        }
        let units = setup.column_units();
        let Some(shared) = setup.shared_penalty(&units, 1.0, control)? else { return Ok(None) };
        // Free penalties would fit the noise of validation data that has few rows for each.
        let freedom = (0.5 * (validation.len() as f64 / columns as f64).sqrt()).min(WIDEST).exp();
        let (least, most) = (shared / freedom, shared * freedom);
        if range == PenaltyRange::default() {
            control.notice(format!(
                "penalties from {least:.2e} to {most:.2e} times each column's mean square, around the best shared one"
            ));
            return Ok(Some(Self { units, least, start: shared, most }));
        }
        let smallest = units.iter().copied().reduce(f64::min).unwrap_or(1.0);
        let largest = units.iter().copied().reduce(f64::max).unwrap_or(1.0);
        let least =
            range.min.unwrap_or((least * smallest).min(range.max.unwrap_or(f64::MAX) / freedom));
        let most = range.max.unwrap_or((most * largest).max(least * freedom));
        control.notice(format!("penalties from {least:.2e} to {most:.2e}"));
        let start = (shared * (smallest * largest).sqrt()).clamp(least, most);
        Ok(Some(Self { units: vec![1.0; columns], least, start, most }))
    }
}
