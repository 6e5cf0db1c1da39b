//! The public data of chapter 5, prepared as the experiments take it.

use std::path::Path;

use tempfile::TempDir;
use vr_datasets::public::{Cache, Origin, PublicSet};
use vr_datasets::{Dataset, Scaler, Scaling, Split};
use vr_matrix::{Dense, Element, Matrix};

use super::Part;
use crate::{Control, TaskError};

/// Rows with their targets.
pub(super) struct Labelled {
    pub(super) matrix: Matrix<'static, f32>,
    pub(super) targets: Vec<f32>,
}

/// Verified copies of the files.
pub(super) struct Source {
    cache: Cache,
    /// Files from a folder of the user's are unpacked here, and not kept.
    _scratch: TempDir,
}

impl Source {
    /// Fetches what `parts` need, from `folder` or else from its publishers.
    pub(super) fn new(
        folder: Option<&Path>,
        parts: &[Part],
        control: &mut Control,
    ) -> Result<Self, TaskError> {
        let scratch = tempfile::tempdir().map_err(TaskError::io(&std::env::temp_dir()))?;
        let cache = match (folder, dirs::cache_dir()) {
            (Some(folder), _) => {
                Cache { folder: scratch.path().into(), origin: Origin::Folder(folder.into()) }
            }
            (None, Some(cache)) => Cache { folder: cache.join("vr"), origin: Origin::Publisher },
            (None, None) => Cache { folder: scratch.path().into(), origin: Origin::Publisher },
        };
        for part in parts {
            let name = match part {
                Part::ToyBoston => "boston",
                Part::California => "california",
                Part::MnistSoftmax | Part::MnistNetwork => "mnist",
                Part::ToyRandom | Part::Slopes | Part::Svrg => continue,
            };
            let files = PublicSet::named(name)?.train;
            for file in [files.samples].iter().chain(&files.labels) {
                if folder.is_none() && !cache.folder.join(file.name).exists() {
                    control.notice(format!(
                        "downloading {} into {}",
                        file.url,
                        cache.folder.display()
                    ));
                }
                cache.fetch(file)?;
            }
        }
        Ok(Self { cache, _scratch: scratch })
    }

    /// The training part of a set, and its targets.
    pub(super) fn load<F: Element>(&self, name: &str) -> Result<(Dataset<F>, Vec<f64>), TaskError> {
        let (mut data, _) =
            self.cache.load::<F>(&PublicSet { test: None, ..*PublicSet::named(name)? })?;
        let targets = data.targets.take().ok_or(TaskError::NoTargets)?;
        Ok((data, targets.values))
    }

    /// The usual eight features, mapped onto [0, 1], and prices in units of $100,000. A shuffled
    /// quarter is for testing.
    pub(super) fn california(&self) -> Result<[Labelled; 2], TaskError> {
        let (data, prices) = self.load::<f32>("california")?;
        let per_household =
            |&[longitude, latitude, age, rooms, bedrooms, people, homes, income]: &[f32; 8]| {
                [
                    income,
                    age,
                    rooms / homes,
                    bedrooms / homes,
                    people,
                    people / homes,
                    latitude,
                    longitude,
                ]
            };
        let raw = dense_values(&data.features);
        let matrix = dense(8, raw.as_chunks().0.iter().flat_map(per_household).collect())?;
        let Split { train, test } = Split::holdout(prices.len(), 0.25, 0)?;
        let scaler = Scaler::fit(Scaling::MinMax, &matrix.select(&train), &data.schema);
        let side = |rows: &[u32]| {
            let targets = rows.iter().map(|&row| (prices[row as usize] / 1e5) as f32).collect();
            Ok::<_, TaskError>(Labelled { matrix: scaler.apply(matrix.select(rows))?, targets })
        };
        Ok([side(&train)?, side(&test)?])
    }

    /// The first 50,000 training images and the other 10,000, with pixels of mean 0 and variance 1.
    pub(super) fn mnist(&self) -> Result<[Labelled; 2], TaskError> {
        const TRAINING: usize = 50_000;
        let (data, digits) = self.load::<f32>("mnist")?;
        let (columns, mut pixels) = (data.features.columns(), dense_values(&data.features));
        drop(data);
        pixels.iter_mut().for_each(|pixel| *pixel = (*pixel / 255.0 - 0.1307) / 0.3081);
        let side = |pixels, digits: &[f64]| {
            let targets = digits.iter().map(|&digit| digit as f32).collect();
            Ok::<_, TaskError>(Labelled { matrix: dense(columns, pixels)?, targets })
        };
        let test = side(pixels.split_off(TRAINING * columns), &digits[TRAINING..])?;
        Ok([side(pixels, &digits[..TRAINING])?, test])
    }
}

/// Every value, row after row, whatever the storage.
pub(super) fn dense_values<F: Element>(matrix: &Matrix<F>) -> Vec<F> {
    let mut values = vec![F::zero(); matrix.rows() * matrix.columns()];
    for (row, out) in values.chunks_exact_mut(matrix.columns()).enumerate() {
        matrix.row(row).for_each(|column, value| out[column] = value);
    }
    values
}

fn dense(
    columns: usize,
    values: Vec<f32>,
) -> Result<Matrix<'static, f32>, vr_datasets::SettingError> {
    Ok(Dense::new(values.len() / columns, columns, values)?.into())
}
