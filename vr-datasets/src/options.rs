//! What a caller can say about a file.

use std::path::{Path, PathBuf};

use crate::{Cause, Format};

/// How to read a file. The default works everything out from the content.
///
/// A column is given by its name, or by its position: `1` is the first and `-1` the last.
/// [`read_like`](crate::read_like) takes the columns' roles and the index base from its schema,
/// so it does not look at `target`, `ignore`, `categorical` or `zero_based`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    /// A file with one target for each row: IDX, `.npy` or a single column of text.
    pub labels: Option<PathBuf>,
    /// The target column of a table. By default the last that has no other role.
    pub target: Option<String>,
    /// A table has no target column, as with prices.
    pub no_target: bool,
    /// Where the sample weights are.
    pub weights: Option<WeightSource>,
    /// Columns of a table to leave out.
    pub ignore: Vec<String>,
    /// Columns of a table to read as text, whatever they hold.
    pub categorical: Vec<String>,
    /// Whether a table's first row names its columns.
    pub header: Option<bool>,
    /// The byte between a table's cells; a space stands for any run of spaces. Text with a
    /// delimiter given is never taken for LIBSVM.
    pub delimiter: Option<u8>,
    /// The decimal mark of a table's numbers.
    pub decimal: Option<DecimalMark>,
    /// Whether LIBSVM indices start at 0. By default they do if index 0 appears.
    pub zero_based: Option<bool>,
}

/// Where sample weights come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WeightSource {
    /// A column of the table.
    Column(String),
    /// A file with one weight for each row.
    File(PathBuf),
}

impl WeightSource {
    /// The file of this name if there is one, and otherwise the column.
    pub fn column_or_file(name: &str) -> Self {
        let is_file = name == "-" || Path::new(name).metadata().is_ok_and(|file| !file.is_dir());
        if is_file { Self::File(name.into()) } else { Self::Column(name.into()) }
    }
}

/// What parts a whole number from its fraction. The other mark may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Options {
    pub(crate) fn weight_column(&self) -> Option<&String> {
        match &self.weights {
            Some(WeightSource::Column(column)) => Some(column),
            _ => None,
        }
    }

    /// Refuses options that would otherwise have no effect on a training file.
    pub(crate) fn check(&self, format: Format) -> Result<(), Cause> {
        if self.target.is_some() && (self.labels.is_some() || self.no_target) {
            let other = if self.no_target { "no_target" } else { "labels" };
            return Err(Cause::Conflict("target", other));
        }
        let uses = [
            ("target", self.target.is_some(), Format::Table),
            ("ignore", !self.ignore.is_empty(), Format::Table),
            ("categorical", !self.categorical.is_empty(), Format::Table),
            ("zero_based", self.zero_based.is_some(), Format::Libsvm),
        ];
        match uses.into_iter().find(|&(_, given, needs)| given && needs != format) {
            Some((option, ..)) => Err(Cause::Inapplicable { option, format }),
            None => Ok(()),
        }
    }
}
