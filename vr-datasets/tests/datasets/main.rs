//! The crate's behaviour, through its public interface.

mod arrays;
mod libsvm;
mod mutations;
mod preparation;
mod prices;
#[cfg(feature = "download")]
mod public;
mod tables;

use std::io::Write;

use tempfile::NamedTempFile;
use vr_datasets::{Dataset, Options, ReadError, Schema, read, read_like};

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn load_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Dataset, ReadError> {
    read(file(bytes), options)
}

fn load(bytes: impl AsRef<[u8]>) -> Dataset {
    load_with(bytes, &Options::default()).unwrap()
}

/// Reads against a schema that has been through a model file.
fn load_like(train: &Dataset, bytes: impl AsRef<[u8]>) -> Result<Dataset, ReadError> {
    let json = serde_json::to_string(&train.schema).unwrap();
    read_like(file(bytes), &serde_json::from_str::<Schema>(&json).unwrap(), &Options::default())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.expect_err("the input should be refused").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

fn rows(features: &vr_matrix::Matrix) -> Vec<Vec<f64>> {
    let dense = |row| {
        let mut values = vec![0.0; features.columns()];
        features.row(row).for_each(|column, value| values[column] = value);
        values
    };
    (0..features.rows()).map(dense).collect()
}

fn targets(data: &Dataset) -> &[f64] {
    &data.targets.as_ref().unwrap().values
}

fn labels(data: &Dataset) -> Vec<&str> {
    data.targets.as_ref().unwrap().classes.iter().map(|class| &class.label[..]).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
