//! Targets, and the file's own spelling of each class.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::cell::{self, Notation};
use crate::limits::{MAX_CLASSES, extend};
use crate::{Cause, Schema};

/// With more distinct values than this, targets that are not all integers are measurements.
const MOST_FRACTIONAL_CLASSES: usize = 100;

/// One target for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Targets {
    /// What the file held.
    pub kind: TargetKind,
    /// The numbers; for text, each label's position in `classes`.
    pub values: Vec<f64>,
    /// The distinct targets by rising value; text is sorted. Empty for numbers that are too many
    /// to be classes: over 100 with a fraction among them, or over [`MAX_CLASSES`].
    ///
    /// Text read against a schema keeps the training file's numbering, and new labels follow.
    pub classes: Vec<Class>,
}

/// What a file's targets are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    /// Numbers, which may be measurements or classes.
    Numbers,
    /// Numbers from an IDX file, which by custom are classes.
    Idx,
    /// Names of classes.
    Text,
}

/// One distinct target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// What stands for it in [`Targets::values`].
    pub value: f64,
    /// How the file first spells it: `+1`, `-1.0`, `cat`.
    pub label: String,
}

impl Targets {
    /// Numeric targets, with classes spelled in the shortest way.
    ///
    /// ```
    /// let targets = vr_datasets::Targets::from_numbers(vec![1.0, -1.0, 1.0]);
    /// assert_eq!(targets.classes[0].label, "-1");
    /// ```
    pub fn from_numbers(values: Vec<f64>) -> Self {
        let mut spellings = Spellings::default();
        values.iter().for_each(|&value| spellings.note(value, || value.to_string()));
        Self { kind: TargetKind::Numbers, values, classes: spellings.into_classes() }
    }
}

/// The first spelling of each number, until there are too many to be classes.
#[derive(Default)]
struct Spellings {
    by_bits: IndexMap<u64, String>,
    fractional: bool,
}

impl Spellings {
    fn too_many(&self) -> bool {
        self.by_bits.len() > if self.fractional { MOST_FRACTIONAL_CLASSES } else { MAX_CLASSES }
    }

    fn note(&mut self, value: f64, spell: impl FnOnce() -> String) {
        if !self.too_many() {
            // Adding zero turns -0 into 0.
            self.by_bits.entry((value + 0.0).to_bits()).or_insert_with(spell);
            self.fractional |= value.fract() != 0.0;
        }
    }

    fn into_classes(self) -> Vec<Class> {
        if self.too_many() {
            return Vec::new();
        }
        let class = |(bits, label)| Class { value: f64::from_bits(bits), label };
        let mut classes: Vec<_> = self.by_bits.into_iter().map(class).collect();
        classes.sort_by(|a, b| a.value.total_cmp(&b.value));
        classes
    }
}

/// Distinct texts, numbered as they first appear.
#[derive(Default)]
pub(crate) struct Dictionary(pub IndexSet<String, FxBuildHasher>);

impl Dictionary {
    pub fn code(&mut self, text: &str) -> usize {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_owned()).0)
    }

    /// Takes in `other`'s texts, and gives the code here of each code there.
    pub fn absorb(&mut self, other: &Self) -> Vec<usize> {
        other.0.iter().map(|text| self.code(text)).collect()
    }

    pub fn sorted(&self) -> Vec<String> {
        let mut texts: Vec<_> = self.0.iter().cloned().collect();
        texts.sort();
        texts
    }
}

impl<'a> FromIterator<&'a String> for Dictionary {
    fn from_iter<I: IntoIterator<Item = &'a String>>(texts: I) -> Self {
        Self(texts.into_iter().cloned().collect())
    }
}

/// How the targets of one file are to be read.
#[derive(Clone, Copy)]
pub(crate) struct TargetRule {
    pub is_text: bool,
    /// A missing target is an error, as it is in a training file.
    pub required: bool,
    pub notation: Notation,
}

impl TargetRule {
    /// Whether the targets are text, by the training file or else by a sample of them.
    pub fn holds_text<'a>(schema: Option<&Schema>, sample: impl Iterator<Item = &'a [u8]>) -> bool {
        schema.map_or_else(|| cell::mostly_words(sample), |schema| !schema.text_labels.is_empty())
    }
}

/// The targets of some rows, as they are read.
#[derive(Default)]
pub(crate) struct TargetColumn {
    /// Numbers, or codes in `labels`.
    values: Vec<f64>,
    spellings: Spellings,
    labels: Dictionary,
    missing: usize,
}

impl TargetColumn {
    pub fn push(&mut self, cell: &[u8], rule: TargetRule) -> Result<(), Cause> {
        let text = cell::text(cell)?;
        let value = match text {
            "" | "?" => f64::NAN,
            label if rule.is_text => self.labels.code(label) as f64,
            _ => rule.notation.number(cell)?,
        };
        if value.is_nan() {
            self.missing += 1;
            return if rule.required { Err(Cause::MissingTarget) } else { Ok(()) };
        }
        if !rule.is_text {
            self.spellings.note(value, || text.to_owned());
        }
        self.values.push(value);
        Ok(())
    }

    pub fn append(&mut self, mut later: Self) -> Result<(), Cause> {
        later.recode(&mut self.labels);
        if self.labels.0.len() > MAX_CLASSES {
            return Err(Cause::ManyClasses);
        }
        for (bits, spelling) in later.spellings.by_bits {
            self.spellings.note(f64::from_bits(bits), || spelling);
        }
        self.missing += later.missing;
        extend(&mut self.values, &later.values)
    }

    fn recode(&mut self, labels: &mut Dictionary) {
        let codes = labels.absorb(&self.labels);
        if !codes.is_empty() {
            self.values.iter_mut().for_each(|code| *code = codes[*code as usize] as f64);
        }
    }

    /// The targets, if every row has one.
    pub fn finish(mut self, schema: Option<&Schema>, notices: &mut Vec<String>) -> Option<Targets> {
        if self.values.is_empty() {
            return None;
        }
        if self.missing > 0 {
            notices.push(format!("rows without a target: {}; no target is used", self.missing));
            return None;
        }
        if self.labels.0.is_empty() {
            let classes = self.spellings.into_classes();
            return Some(Targets { kind: TargetKind::Numbers, values: self.values, classes });
        }
        let trained = schema.map_or(&[][..], |schema| &schema.text_labels);
        let mut labels = trained.iter().chain(&self.labels.sorted()).collect();
        self.recode(&mut labels);
        let class = |(code, label)| Class { value: code as f64, label };
        let classes = labels.0.into_iter().enumerate().map(class).collect();
        Some(Targets { kind: TargetKind::Text, values: self.values, classes })
    }
}
