//! From a path to a data set: choosing the reader, and joining labels and weights.

use std::io;
use std::path::Path;

use vr_matrix::Element;

use crate::source::Source;
use crate::text::Text;
use crate::{
    Cause, Dataset, Format, Options, ReadError, Role, Schema, TargetKind, Targets, WeightSource,
    array, libsvm, table,
};

/// The first bytes of files that people may take for data files.
const UNSUPPORTED: [(&[u8], &str); 8] = [
    (b"PK\x03\x04", "a zip archive, such as .xlsx or .npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1\x15", "Parquet"),
    (b"\x89HDF", "HDF5"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
    (b"{\"", "JSON"),
    (b"[{", "JSON"),
];

/// Reads a training file, or standard input for `-`.
///
/// The format and any gzip or bzip2 compression are told from the content. LIBSVM gives a sparse
/// matrix and the rest a dense one, unless a table is mostly zero. Text is parsed on the current
/// rayon pool, with the same result on any number of threads.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("data");
/// std::fs::write(&path, "+1 1:0.5 3:2\n-1 2:1\n")?;
/// let data = vr_datasets::read::<f32>(&path, &Default::default())?;
/// assert_eq!((data.features.rows(), data.features.columns()), (2, 3));
/// assert_eq!(data.targets.unwrap().classes[1].label, "+1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file is malformed, ambiguous or past one of the [`limits`](crate::limits).
pub fn read<F: Element>(
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let mut dataset = read_with_companions(path.as_ref(), None, options)?;
    if let Some(Targets { kind: TargetKind::Text, classes, .. }) = &dataset.targets {
        dataset.schema.text_labels = classes.iter().map(|class| class.label.clone()).collect();
    }
    Ok(dataset)
}

/// Reads a test or prediction file into the columns of the training file that gave `schema`.
///
/// Columns match by name where both files have names, and otherwise by position. Targets and
/// weights may be absent, and weights count only beside targets. Only a LIBSVM file may be
/// narrower or wider than the training file.
///
/// # Errors
/// As for [`read`], and if a feature of the training file is missing.
pub fn read_like<F: Element>(
    path: impl AsRef<Path>,
    schema: &Schema,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let dataset = read_with_companions(path.as_ref(), Some(schema), options)?;
    Ok(Dataset { schema: schema.clone(), ..dataset })
}

fn read_with_companions<F: Element>(
    path: &Path,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let mut dataset = read_samples(path, schema, options).map_err(|error| error.in_file(path))?;
    let rows = dataset.features.rows();
    if let Some(file) = &options.labels {
        let targets = read_vector(file, rows, schema, options);
        dataset.targets = Some(targets.map_err(|error| error.in_file(file))?);
    }
    let mut weights_path = path;
    if let Some(WeightSource::File(file)) = &options.weights {
        let numbers = Schema::plain(1, false);
        let weights = read_vector(file, rows, Some(&numbers), options);
        dataset.weights = Some(weights.map_err(|error| error.in_file(file))?.values);
        weights_path = file;
    }
    if schema.is_some() && dataset.targets.is_none() {
        dataset.weights = None; // There is nothing to weigh.
    }
    if let Some(weights) = &dataset.weights {
        check_weights(weights).map_err(|cause| ReadError::from(cause).in_file(weights_path))?;
    }
    Ok(dataset)
}

pub(crate) enum Input {
    Array(Source, Format),
    Text(Text),
}

pub(crate) fn open(path: &Path) -> Result<Input, ReadError> {
    let source = Source::open(path)?;
    if let Some((_, kind)) = UNSUPPORTED.iter().find(|(magic, _)| source.magic.starts_with(magic)) {
        return Err(Cause::Unsupported(kind).into());
    }
    Ok(match array::recognise(&source.magic) {
        Some(format) => Input::Array(source, format),
        None => Input::Text(Text::new(source.stream)?),
    })
}

fn read_samples<F: Element>(
    path: &Path,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let input = open(path)?;
    let expects_libsvm = schema.is_some_and(|schema| schema.format == Format::Libsvm);
    let format = match &input {
        Input::Array(_, format) => *format,
        Input::Text(_) if options.delimiter.is_some() => Format::Table,
        Input::Text(text) if libsvm::recognise(text.head(), expects_libsvm) => Format::Libsvm,
        Input::Text(_) => Format::Table,
    };
    match schema {
        Some(schema) => check_format(schema, format)?,
        None => options.check(format)?,
    }
    if let Some(name) = options.weight_column().filter(|_| format != Format::Table) {
        // Without columns, the name can only have been meant as a file.
        let message = format!("{format} has no columns to name, and there is no file {name:?}");
        return Err(io::Error::new(io::ErrorKind::NotFound, message).into());
    }
    let mut dataset = match input {
        Input::Array(source, _) => Dataset::new(array::read(source, format)?.into(), None),
        Input::Text(text) if format == Format::Libsvm => libsvm::read(text, schema, options)?,
        Input::Text(text) => table::read(text, schema, options)?,
    };
    dataset.schema.format = format;
    let found = dataset.features.columns();
    match schema {
        _ if dataset.features.rows() == 0 => Err(Cause::Empty.into()),
        Some(&Schema { width, .. }) if width != found => {
            Err(Cause::Width { expected: width, found }.into())
        }
        _ => Ok(dataset),
    }
}

/// Refuses a file whose columns could only be matched to the schema's by guessing.
fn check_format(schema: &Schema, found: Format) -> Result<(), Cause> {
    let has_levels = schema.columns.iter().any(|c| matches!(c.role, Role::Category { .. }));
    let matches = match found {
        Format::Table => true,
        Format::Libsvm => schema.format == Format::Libsvm,
        Format::Idx | Format::Npy => !has_levels,
    };
    if matches { Ok(()) } else { Err(Cause::OtherFormat { trained: schema.format, found }) }
}

/// Reads a file of labels or weights, one for each of `rows`.
fn read_vector(
    path: &Path,
    rows: usize,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Targets, ReadError> {
    let vector = match open(path)? {
        Input::Text(text) => table::read_column(text, rows, schema, options)?,
        Input::Array(source, format) => {
            if let Some(schema) = schema.filter(|schema| !schema.text_labels.is_empty()) {
                return Err(Cause::OtherFormat { trained: schema.format, found: format }.into());
            }
            let array = array::read::<f64>(source, format)?;
            if array.row(0).len() != 1 {
                return Err(Cause::NotAVector(array.row(0).len()).into());
            }
            let kind = if format == Format::Idx { TargetKind::Idx } else { TargetKind::Numbers };
            Targets { kind, ..Targets::from_numbers(array.into_values()) }
        }
    };
    match vector.values.len() {
        found if found == rows => Ok(vector),
        found => Err(Cause::RowCount { expected: rows, found }.into()),
    }
}

fn check_weights(weights: &[f64]) -> Result<(), Cause> {
    if let Some(index) = weights.iter().position(|&weight| weight < 0.0) {
        return Err(Cause::NegativeWeight { row: index + 1, weight: weights[index] });
    }
    let sum: f64 = weights.iter().sum();
    if sum > 0.0 && sum.is_finite() { Ok(()) } else { Err(Cause::WeightSum(sum)) }
}
