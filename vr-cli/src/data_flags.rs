//! The flags that say how to read a file.

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use vr_datasets::{Dataset, DecimalMark, Options, ReadError, Schema, WeightSource};
use vr_matrix::Element;
use vr_models::Float;
use vr_tasks::{Model, TaskError, Training};

use crate::console::say;
use crate::report::Detail;

/// For any data file.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct FileFlags {
    /// A file with one target for each row (IDX, .npy or text)
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Sample weights: a column of the table, or a file
    #[arg(long, value_name = "COLUMN|FILE", allow_negative_numbers = true)]
    weights: Option<String>,
    #[command(flatten)]
    table: TableFlags,
}

/// For any table.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct TableFlags {
    /// Whether the table's first row names its columns [default: detected]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// The character between the table's cells, or `tab` [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark of the table's numbers [default: detected]
    #[arg(long)]
    decimal: Option<Decimal>,
}

/// For a file that no model describes yet.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct TrainingFlags {
    /// LIBSVM, CSV, TSV, IDX or .npy, plain or compressed; - is standard input
    #[arg(help_heading = None)]
    data: PathBuf,
    /// The target column, by name or position (1 is the first, -1 the last) [default: the last]
    #[arg(long, value_name = "COLUMN", allow_negative_numbers = true)]
    target: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', allow_negative_numbers = true)]
    ignore: Vec<String>,
    /// Columns to one-hot encode, whatever they hold
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', allow_negative_numbers = true)]
    categorical: Vec<String>,
    /// Whether LIBSVM indices start at 0 [default: yes if index 0 appears]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    zero_based: Option<bool>,
    #[command(flatten)]
    file: FileFlags,
}

/// For a file on which to try the finished model.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct TestFlags {
    /// Report the model's metrics on this file
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The targets of the test file
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

impl TableFlags {
    pub fn options(&self) -> Options {
        Options {
            header: self.header,
            delimiter: self.delimiter,
            decimal: self.decimal.map(|mark| match mark {
                Decimal::Point => DecimalMark::Point,
                Decimal::Comma => DecimalMark::Comma,
            }),
            ..Options::default()
        }
    }
}

impl FileFlags {
    fn options(&self) -> Options {
        Options {
            labels: self.labels.clone(),
            weights: self.weights.as_deref().map(WeightSource::column_or_file),
            ..self.table.options()
        }
    }

    /// Reads `path` into the columns of `schema`.
    pub fn read_like(&self, path: &Path, schema: &Schema) -> Result<Dataset, String> {
        read_like(path, schema, &self.options(), "")
    }

    /// The files that these flags may name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.labels.as_deref().into_iter().chain(self.weights.as_deref().map(Path::new))
    }
}

impl TrainingFlags {
    pub fn options(&self) -> Options {
        Options {
            target: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            zero_based: self.zero_based,
            ..self.file.options()
        }
    }

    pub fn read<F: Element>(&self) -> Result<Dataset<F>, String> {
        announce(vr_datasets::read(&self.data, &self.options()), "")
    }

    /// Reads a further file, written like the training file, with its own file of labels. Its
    /// notices begin with `prefix`.
    pub fn read_further<F: Element>(
        &self,
        path: &Path,
        labels: Option<&Path>,
        schema: &Schema,
        prefix: &str,
    ) -> Result<Dataset<F>, String> {
        let options =
            Options { labels: labels.map(Into::into), weights: None, ..self.file.options() };
        read_like(path, schema, &options, prefix)
    }

    pub fn path(&self) -> &Path {
        &self.data
    }

    /// Every file that is read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.file.paths().chain([self.data.as_path()])
    }
}

impl TestFlags {
    pub fn read(&self, like: &TrainingFlags, schema: &Schema) -> Result<Option<Dataset>, String> {
        let Some(path) = &self.test else { return Ok(None) };
        let test = like.read_further(path, self.test_labels.as_deref(), schema, "test file: ")?;
        if test.targets.is_none() {
            say("the test file has no targets, so there will be no metrics");
        }
        Ok(Some(test))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.test, &self.test_labels].into_iter().flatten().map(PathBuf::as_path)
    }
}

/// Moves the features out of `data`, so that scaling them or dropping their zeros needs no copy.
pub fn take_rows<F: Float>(data: &mut Dataset<F>) -> Result<Training<'_, F>, TaskError> {
    let none = data.features.select(&[]);
    let features = std::mem::replace(&mut data.features, none);
    Ok(Training { features, ..(&*data).try_into()? })
}

/// The model's metrics on the test file, if there are both.
pub fn test_details(
    model: Option<&Model>,
    test: Option<Dataset>,
) -> Result<Vec<Detail>, Box<dyn Error>> {
    let Some((model, Dataset { features, targets: Some(targets), weights, .. })) = model.zip(test)
    else {
        return Ok(Vec::new());
    };
    let metrics =
        model.predict(features).and_then(|found| found.metrics(&targets, weights.as_deref()));
    let metrics = metrics.map_err(|error| format!("test file: {error}"))?;
    Ok(vec![Detail::new("test", metrics, metrics)])
}

fn read_like<F: Element>(
    path: &Path,
    schema: &Schema,
    options: &Options,
    prefix: &str,
) -> Result<Dataset<F>, String> {
    let data = announce(vr_datasets::read_like(path, schema, options), prefix)?;
    if data.weights.is_some() {
        say(format!("{prefix}the metrics are weighted by the rows' weights"));
    }
    Ok(data)
}

/// Prints the reader's notices behind `prefix`, and turns its error into words.
fn announce<F: Element>(
    read: Result<Dataset<F>, ReadError>,
    prefix: &str,
) -> Result<Dataset<F>, String> {
    let data = read.map_err(|error| with_flags(&error.to_string()))?;
    data.notices.iter().for_each(|notice| say(format!("{prefix}{}", with_flags(notice))));
    Ok(data)
}

/// The reader puts the names of its options in backticks; here they are flags.
pub fn with_flags(message: &str) -> String {
    let options = [
        "labels",
        "target",
        "weights",
        "ignore",
        "categorical",
        "header",
        "delimiter",
        "decimal",
        "zero_based",
        "input",
        "date_order",
    ];
    options.iter().fold(message.into(), |message, option| {
        message.replace(&format!("`{option}`"), &format!("--{}", option.replace('_', "-")))
    })
}
