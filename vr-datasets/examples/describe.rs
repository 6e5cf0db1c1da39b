//! Reads a file, and a second one against its schema, and says what came of it.
//!
//! `cargo run --release -p vr-datasets --example describe -- TRAIN [TEST]`

use std::process::ExitCode;

use vr_datasets::{Dataset, Options, ReadError, read, read_like};

fn main() -> ExitCode {
    match describe_all(std::env::args().skip(1)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn describe_all(mut paths: impl Iterator<Item = String>) -> Result<(), ReadError> {
    let options = Options::default();
    let train = read(paths.next().as_deref().unwrap_or("-"), &options)?;
    describe(&train);
    paths.try_for_each(|path| read_like(path, &train.schema, &options).map(|test| describe(&test)))
}

fn describe(Dataset { features, notices, .. }: &Dataset) {
    notices.iter().for_each(|notice| eprintln!("note: {notice}"));
    let (rows, columns, nonzeros) = (features.rows(), features.columns(), features.nonzeros());
    println!("{rows} rows, {columns} columns, {nonzeros} non-zeros");
}
