//! A weight for each training row, which exposes wrong labels.

use std::time::Instant;

use serde::Serialize;
use serde_json::json;
use vr_core::Error;
use vr_mirror::Bounds;
use vr_models::Float;

use crate::bilevel::{self, Knobs, Part, Setup, Solved, validation_rows};
use crate::job::Prepared;
use crate::predict::best_class;
use crate::statistics::Weighted;
use crate::{Control, LossKind, Model, Report, Settings, TaskError, Training};

/// Every weight starts here, and stays this far from 0 and 1.
const FIRST_WEIGHT: f64 = 0.5;
const MARGIN: f64 = 1e-4;
const MOST_STIFFENING: f64 = 30.0;
/// A measurement is suspect if it is this many deviations from its prediction.
const DEVIATIONS: f64 = 3.0;

/// The result of [`clean`].
#[derive(Debug, Clone, PartialEq)]
pub struct Cleaned {
    /// The model with its [`row_weights`](Model::row_weights), unless the run diverged or was
    /// interrupted.
    pub model: Option<Model>,
    /// The rows most likely mislabelled, by falling loss.
    pub suspects: Vec<Suspect>,
    /// How the run went.
    pub report: Report,
}

/// A training row whose weight is below ½, and whose target the model contradicts: it predicts
/// another class, or a value more than three deviations away. Under Huber's loss the weight
/// may be any, because a far-off row pulls no harder than a near one and may keep its weight.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Suspect {
    /// Its position among the training rows, from 0.
    pub row: usize,
    /// Its weight.
    pub weight: f64,
    /// The model's loss on it.
    pub loss: f64,
    /// Its target, as the training data spells it.
    pub label: String,
    /// The model's prediction, spelt likewise.
    pub predicted: String,
}

impl Settings {
    /// Refuses what is wrong for [`clean`] whatever the data.
    pub fn check_clean(&self) -> Result<(), TaskError> {
        // Without a ridge, the rows that keep their weight need not determine a model.
        Error::unless_positive("the L2 penalty", self.l2.unwrap_or(1.0))?;
        bilevel::check(self, "cleaning", &["l2"])
    }
}

/// Finds the weights s in (0, 1) that minimise the mean loss on `validation` of the model
///
/// > argmin (1/n) Σ sᵢ ℓ(xᵢ·w + b, yᵢ) + (l2/2)‖w‖².
///
/// The validation rows' targets must be trusted. The report's objective is the validation loss,
/// and its tolerance is 0.01 by default. The default loss of a regression is Huber's.
///
/// ```
/// use vr_datasets::generate::Generator;
/// use vr_tasks::{Control, Settings, clean};
///
/// let all = Generator { noise: 0.1, ..Generator::default() }.regression::<f64>()?.data;
/// let [mut data, trusted] = [0..600, 600..1000].map(|rows| all.select(&Vec::from_iter(rows)));
/// data.targets.as_mut().unwrap().values[17] += 10.0;
/// let (data, trusted) = ((&data).try_into()?, (&trusted).try_into()?);
/// let cleaned = clean(data, trusted, &Settings::default(), &mut Control::default())?;
/// assert_eq!(cleaned.suspects[0].row, 17);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline(never)]
pub fn clean<F: Float>(
    data: Training<F>,
    validation: Training<F>,
    settings: &Settings,
    control: &mut Control,
) -> Result<Cleaned, TaskError> {
    let started = Instant::now();
    settings.check_clean()?;
    let mut data = Prepared::new(data, settings, control)?;
    if settings.loss.is_none() && data.loss == LossKind::Squared {
        // Squared, one gross error would set the ridge and the tolerance, and outlast its weight.
        data.loss = LossKind::Huber;
        control.notice("cleaning uses huber instead, which gross errors cannot mislead");
    }
    let validation = validation_rows(&data, validation)?;
    let parts =
        [data.rows.samples()?, validation.samples()?].map(|samples| Part { samples, rows: None });
    let mut setup = Setup::new(&data, parts, settings, started, control)?;
    let Some(l2) = settings.l2.map_or_else(|| choose_l2(&mut setup, control), |l2| Ok(Some(l2)))?
    else {
        return Ok(Cleaned {
            model: None,
            suspects: Vec::new(),
            report: setup.interrupted().report,
        });
    };

    let identity = || {
        let mut identity = data.identity(settings);
        identity.data ^= validation.fingerprint().rotate_left(1);
        identity.settings.insert("job".into(), json!("clean"));
        identity
    };
    let region =
        (vec![F::of(FIRST_WEIGHT); parts[0].len()], Bounds { lower: MARGIN, upper: 1.0 - MARGIN });
    let mut solved = setup.solve(Knobs::RowWeights { l2 }, region, &identity, control)?;
    solved.record["l2"] = json!(l2);
    let (mut model, mut suspects) = (setup.model(&data, &solved), Vec::new());
    if let Some(model) = &mut model {
        model.row_weights = solved.x.iter().map(|weight| weight.wide()).collect();
        suspects = find_suspects(&data, &setup, &solved);
    }
    Ok(Cleaned { model, suspects, report: solved.report })
}

/// The ridge that is best while all rows weigh the same, and more for a classifier. `None` if it was
/// cancelled.
fn choose_l2<F: Float>(
    setup: &mut Setup<F>,
    control: &mut Control,
) -> Result<Option<f64>, TaskError> {
    let units = setup.column_units();
    let mut weighted = Weighted::new(units.iter().copied(), |_| 1.0);
    let unit = if units.is_empty() { 1.0 } else { weighted.median() };
    let smallest = units.iter().fold(1.0, |least: f64, own| least.min(own / unit));
    let Some(mut shared) =
        setup.shared_penalty(&vec![unit; units.len()], 0.01 * smallest, control)?
    else {
        return Ok(None);
    };
    if setup.loss().classifies() {
        // Wrong labels shrink a classifier as a ridge would. Once they are gone, the weights can
        // steer it anywhere, so it needs the ridge of a fit on the validation rows alone.
        let [training, validation] = setup.parts.map(|part| part.len() as f64);
        shared =
            (shared * (training / validation).clamp(1.0, MOST_STIFFENING)).max(validation.recip());
    }
    let l2 = FIRST_WEIGHT * shared * unit;
    control.notice(format!("l2 {l2:.4e}, from the validation loss before any cleaning"));
    Ok(Some(l2))
}

/// A regression's root mean squared error on the validation rows.
fn trusted_error<F: Float>(setup: &Setup<F>, solved: &Solved<F>) -> f64 {
    let samples = setup.parts[1].samples;
    let scores = setup.architecture.scores(&solved.y, samples.matrix());
    let residuals = scores.iter().zip(samples.targets()).map(|(&z, &y)| (z - y).wide());
    residuals.enumerate().map(|(row, r)| samples.share(row) * r * r).sum::<f64>().sqrt()
}

fn find_suspects<F: Float>(
    data: &Prepared<F>,
    setup: &Setup<F>,
    solved: &Solved<F>,
) -> Vec<Suspect> {
    let (targets, scores) =
        (&data.rows.targets, setup.architecture.scores(&solved.y, &data.rows.matrix));
    let deviation = data.classes.is_empty().then(|| {
        let residuals = scores.iter().zip(targets).map(|(&z, &y)| (z - y).wide());
        // Right targets may have long tails too, which only the trusted rows can show.
        Weighted::new(residuals, |_| 1.0).robust_deviation(0.0).max(trusted_error(setup, solved))
    });
    let suspect = |(row, (scores, &y)): (usize, (&[F], &F))| {
        let weight = Some(solved.x[row].wide())
            .filter(|&weight| weight < FIRST_WEIGHT || data.loss == LossKind::Huber)?;
        let (label, predicted) = if let Some(deviation) = deviation {
            let is_far = (scores[0] - y).wide().abs() > DEVIATIONS * deviation;
            is_far.then(|| (y.to_string(), scores[0].to_string()))?
        } else {
            let best = best_class(&Vec::from_iter(scores.iter().map(|score| score.wide())));
            let own = y.wide().max(0.0) as usize;
            (own != best)
                .then(|| (data.classes[own].label.clone(), data.classes[best].label.clone()))?
        };
        Some(Suspect {
            row,
            weight,
            loss: setup.loss().row_value(scores, y).wide(),
            label,
            predicted,
        })
    };
    let rows = scores.chunks_exact(data.outputs).zip(targets).enumerate();
    let mut suspects: Vec<_> = rows.filter_map(suspect).collect();
    suspects.sort_by(|a, b| b.loss.total_cmp(&a.loss));
    suspects
}
