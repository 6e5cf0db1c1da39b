//! What to do with each column of a table.

use std::collections::HashMap;

use super::layout::Layout;
use crate::error::listing;
use crate::targets::TargetRule;
use crate::{Cause, Options, Role, Schema, cell};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    /// Text that may yet prove to be identifiers.
    Text,
    /// Text that is one-hot encoded however many levels it has.
    Category,
}

/// A column of the file that may give features.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub position: usize,
    pub kind: Kind,
    /// Its place among the schema's columns.
    pub column: usize,
}

pub(super) struct Plan {
    /// In the order of the matrix.
    pub inputs: Vec<Input>,
    pub target: Option<(usize, TargetRule)>,
    pub weight: Option<usize>,
    /// Only a training file must have a weight in every row.
    pub is_training: bool,
}

impl Plan {
    pub fn for_training(
        layout: &Layout,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<Self, Cause> {
        let find_all = |names: &[String]| -> Result<Vec<_>, _> {
            names.iter().map(|name| layout.find(name)).collect()
        };
        let (ignored, categorical) = (find_all(&options.ignore)?, find_all(&options.categorical)?);
        let weight = options.weight_column().map(|name| layout.find(name)).transpose()?;
        let mut target = options.target.as_ref().map(|name| layout.find(name)).transpose()?;
        if let Some(at) = target.filter(|at| weight == Some(*at) || ignored.contains(at)) {
            let other = if weight == Some(at) { "weights" } else { "ignore" };
            return Err(Cause::Conflict("target", other));
        }

        let is_free = |at: &usize| !ignored.contains(at) && ![weight, target].contains(&Some(*at));
        let mut free: Vec<_> = (0..layout.width).filter(is_free).collect();
        if layout.has_index() && free.first() == Some(&0) && !categorical.contains(&0) {
            notices.push("the unnamed first column is left out as an index".to_owned());
            free.remove(0);
        }
        if target.is_none() && options.labels.is_none() && !options.no_target && free.len() > 1 {
            target = free.pop();
            notices
                .extend(target.map(|at| format!("the target is column {}", layout.describe(at))));
        }

        let (mut inputs, mut dates) = (Vec::new(), Vec::new());
        for position in free {
            let mut words = layout.sample_of(position).filter(|cell| cell::is_word(cell));
            let kind = if categorical.contains(&position) {
                Kind::Category
            } else if !cell::mostly_words(layout.sample_of(position)) {
                Kind::Number
            } else if words.all(cell::is_date) {
                dates.push(layout.describe(position));
                continue;
            } else {
                Kind::Text
            };
            inputs.push(Input { position, kind, column: position });
        }
        if !dates.is_empty() {
            notices.push(format!("columns of dates are left out: {}", listing(&dates)));
        }
        let target = target.map(|at| {
            let rule = target_rule(layout, at, None);
            (at, TargetRule { is_text: rule.is_text || categorical.contains(&at), ..rule })
        });
        Ok(Self { inputs, target, weight, is_training: true })
    }

    /// Finds the training file's columns in another file.
    pub fn matching(
        layout: &Layout,
        schema: &Schema,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<Self, Cause> {
        let mut plan = Self { inputs: Vec::new(), target: None, weight: None, is_training: false };
        let mut target = None;
        if schema.columns.is_empty() {
            let first = usize::from(layout.has_index());
            target = spare_column(layout, first, schema.width)?;
            let input = |column| Input { position: first + column, kind: Kind::Number, column };
            plan.inputs = (0..schema.width).map(input).collect();
        } else {
            let is_named = layout.names.is_some() && schema.columns[0].name.is_some();
            let positions =
                if is_named { by_name(layout, schema)? } else { by_position(layout, schema)? };
            if !is_named && schema.columns[0].name.is_some() {
                notices.push("there is no header, so columns are matched by position".to_owned());
            }
            for (column, position) in positions.into_iter().enumerate() {
                let Some(position) = position else { continue };
                let mut add = |kind| plan.inputs.push(Input { position, kind, column });
                match schema.columns[column].role {
                    Role::Number { .. } => add(Kind::Number),
                    Role::Category { .. } => add(Kind::Category),
                    Role::Target => target = Some(position),
                    Role::Weight => plan.weight = Some(position),
                    Role::Ignored => {}
                }
            }
        }
        if let Some(name) = options.weight_column() {
            plan.weight = Some(layout.find(name)?);
            target = target.filter(|&at| plan.weight != Some(at));
        }
        plan.target = target.map(|at| (at, target_rule(layout, at, Some(schema))));
        Ok(plan)
    }

    /// Reads the only column as a target.
    pub fn single_column(layout: &Layout, schema: Option<&Schema>) -> Result<Self, Cause> {
        let at = usize::from(layout.has_index());
        if layout.width != at + 1 {
            return Err(Cause::NotAVector(layout.width));
        }
        let rule = TargetRule { required: true, ..target_rule(layout, at, schema) };
        Ok(Self { inputs: Vec::new(), target: Some((at, rule)), weight: None, is_training: false })
    }
}

fn target_rule(layout: &Layout, position: usize, schema: Option<&Schema>) -> TargetRule {
    let is_text = TargetRule::holds_text(schema, layout.sample_of(position));
    TargetRule { is_text, required: schema.is_none(), notation: layout.notation }
}

/// The position of the one column, if any, after `expected` columns from `first` on.
fn spare_column(layout: &Layout, first: usize, expected: usize) -> Result<Option<usize>, Cause> {
    let found = layout.width - first;
    match found.checked_sub(expected) {
        Some(0) => Ok(None),
        Some(1) => Ok(Some(layout.width - 1)),
        _ => Err(Cause::Width { expected, found }),
    }
}

/// Where each of the schema's columns is in a file with names.
fn by_name(layout: &Layout, schema: &Schema) -> Result<Vec<Option<usize>>, Cause> {
    let exact: HashMap<_, _> = layout.names.iter().flatten().zip(0..).collect();
    let is_claimed = |at: usize| schema.columns.iter().any(|c| c.name.as_ref() == layout.name(at));
    let positions = schema.columns.iter().map(|column| {
        let name = column.name.clone().unwrap_or_default();
        let loosely = || layout.find_loosely(&name).filter(|&at| !is_claimed(at));
        match exact.get(&name).copied().or_else(loosely) {
            None if column.role.width() > 0 => Err(Cause::MissingFeature(name)),
            position => Ok(position),
        }
    });
    positions.collect()
}

/// Where each of the schema's columns is in a file that has them all in order, or all but the
/// target and the weights, or only the features.
fn by_position(layout: &Layout, schema: &Schema) -> Result<Vec<Option<usize>>, Cause> {
    let first = usize::from(layout.has_index());
    let has = |role| schema.columns.iter().any(|column| column.role == role);
    if has(Role::Target) && has(Role::Weight) && layout.width - first + 1 == schema.columns.len() {
        return Err(Cause::TargetOrWeights);
    }
    let optional = [Role::Target, Role::Weight, Role::Ignored];
    let positions = |absent: &[Role]| {
        let mut next = first..;
        let place = |role| if absent.contains(role) { None } else { next.next() };
        let positions: Vec<_> = schema.columns.iter().map(|c| &c.role).map(place).collect();
        (next.start == layout.width).then_some(positions)
    };
    (0..=optional.len())
        .find_map(|count| positions(&optional[..count]))
        .ok_or(Cause::Width { expected: schema.columns.len(), found: layout.width - first })
}
