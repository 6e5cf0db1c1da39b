//! What a model must remember of its training file.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// How a training file became a matrix, so that later files become the same columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The format of the training file.
    pub format: Format,
    /// The number of columns of the matrix, after one-hot encoding.
    pub width: usize,
    /// Whether the data is sparse by nature: LIBSVM, or mostly one-hot columns. A mostly-zero
    /// table of numbers is not, though [`read`](crate::read) stores it without its zeros.
    pub sparse: bool,
    /// The first LIBSVM index, 0 or 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index_base: Option<u32>,
    /// Every column of a table, in the file's order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
    /// The classes of a text target, in the order that numbers them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub text_labels: Vec<String>,
}

/// The kind of a data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// LIBSVM or svmlight.
    Libsvm,
    /// CSV, TSV and other delimited text.
    Table,
    /// The format of MNIST.
    Idx,
    /// A NumPy array.
    Npy,
}

/// One column of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name, if the table has a header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What became of it.
    pub role: Role,
}

/// What a column of a table is used for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// One feature.
    Number {
        /// The training mean, which stands in for empty cells.
        fill: f64,
    },
    /// One feature of zeros and ones for each level.
    Category {
        /// The distinct texts, sorted.
        levels: Vec<String>,
    },
    /// The target.
    Target,
    /// The sample weights.
    Weight,
    /// Nothing.
    Ignored,
}

impl Role {
    /// The number of features that the column gives.
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Category { levels } => levels.len(),
            Self::Target | Self::Weight | Self::Ignored => 0,
        }
    }
}

impl Schema {
    /// The schema of a matrix of plain numbers, such as an array in memory.
    pub fn plain(width: usize, sparse: bool) -> Self {
        let (format, index_base) =
            if sparse { (Format::Libsvm, Some(1)) } else { (Format::Npy, None) };
        Self { format, width, sparse, index_base, columns: Vec::new(), text_labels: Vec::new() }
    }

    /// How the fields contradict each other, if they do, as they may in an edited file.
    pub fn contradiction(&self) -> Option<&'static str> {
        let repeats = |texts: &[String]| HashSet::<_>::from_iter(texts).len() < texts.len();
        let roles = || self.columns.iter().map(|column| &column.role);
        let is_table = self.format == Format::Table;
        let faults = [
            (is_table == self.columns.is_empty(), "a table, and nothing else, lists its columns"),
            (
                is_table && roles().map(Role::width).sum::<usize>() != self.width,
                "the columns do not add up to the width",
            ),
            (
                roles().any(|role| matches!(role, Role::Category { levels } if repeats(levels))),
                "a column has the same level twice",
            ),
            (repeats(&self.text_labels), "a label appears twice"),
            (
                self.format == Format::Libsvm && !matches!(self.index_base, Some(0 | 1)),
                "the index base must be 0 or 1",
            ),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }

    /// The name of the target column, if it has one.
    pub fn target_name(&self) -> Option<&str> {
        self.columns.iter().find(|column| column.role == Role::Target)?.name.as_deref()
    }

    /// A name for each column of the matrix: `size`, `colour=red`, or a position or index.
    pub fn feature_names(&self) -> Vec<String> {
        if self.columns.is_empty() {
            let first = self.index_base.unwrap_or(1) as usize;
            return (first..).take(self.width).map(|index| index.to_string()).collect();
        }
        let names = self.columns.iter().enumerate().flat_map(|(position, column)| {
            let name = column.name.clone().unwrap_or_else(|| (position + 1).to_string());
            match &column.role {
                Role::Category { levels } => {
                    levels.iter().map(|level| format!("{name}={level}")).collect()
                }
                role => vec![name; role.width()],
            }
        });
        names.collect()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Libsvm => "a LIBSVM file",
            Self::Table => "a table",
            Self::Idx => "an IDX file",
            Self::Npy => "a .npy file",
        })
    }
}
