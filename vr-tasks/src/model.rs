//! A trained model, and its file.

use std::fs;
use std::num::NonZeroU64;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vr_datasets::{Class, Scaler, Schema};
use vr_models::{Architecture, Layer, Loss};

use crate::{TaskError, write_atomically};

/// Everything needed to predict from a raw file. Saving and loading keep every bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// The loss that it was trained with, which says what its scores mean.
    pub loss: Loss,
    /// One layer if it is linear.
    pub layers: Vec<Layer>,
    /// The classes by rising value; empty for a regression. Of two, the second is the positive.
    pub classes: Vec<Class>,
    /// How a file becomes features.
    pub schema: Schema,
    /// How the features are scaled before the first layer.
    pub scaler: Scaler,
    /// A record of the settings and the outcome of training. Predictions do not read it.
    pub training: Value,
    /// From [`tune`](crate::tune), each feature's L2 penalty; otherwise empty.
    pub penalties: Vec<f64>,
    /// From [`clean`](crate::clean), each training row's weight; otherwise empty.
    pub row_weights: Vec<f64>,
}

/// The file's fields, in their order.
#[derive(Serialize, Deserialize)]
struct ModelFile {
    format: u64,
    loss: Loss,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    #[serde(default)]
    training: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    intercept: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weights: Option<Vec<Vec<f64>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    layers: Vec<Layer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    penalties: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    row_weights: Vec<f64>,
    scaler: Scaler,
    schema: Schema,
}

impl Model {
    /// The version of the file that [`save`](Self::save) writes.
    pub const FORMAT: u64 = 1;

    /// Writes the model as JSON. If that fails, any earlier file at `path` is left whole.
    pub fn save(&self, path: &Path) -> Result<(), TaskError> {
        write_atomically(path, |file| {
            serde_json::to_writer(&mut *file, &ModelFile::from(self.clone()))?;
            file.write_all(b"\n")
        })
    }

    /// Reads and checks a model file.
    pub fn load(path: &Path) -> Result<Self, TaskError> {
        let text = fs::read(path).map_err(TaskError::io(path))?;
        Self::from_json(&text).map_err(|cause| TaskError::file(path, cause))
    }

    /// The content of its file.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(&ModelFile::from(self.clone())).expect("every key is text")
    }

    /// Checks the content of a model file. An error says what is wrong with it.
    pub fn from_json(text: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: NonZeroU64,
            assets: Option<serde::de::IgnoredAny>,
        }
        let damaged = |cause: String| format!("not a model, or a damaged one: {cause}");
        let Version { format, assets } =
            serde_json::from_slice(text).map_err(|e| damaged(e.to_string()))?;
        if assets.is_some() {
            return Err("this is a portfolio, which makes no predictions".into());
        }
        if format.get() > Self::FORMAT {
            return Err(format!("the model has format {format}, which needs a newer vr"));
        }
        let file: ModelFile = serde_json::from_slice(text).map_err(|e| damaged(e.to_string()))?;
        let model = Self::try_from(file).map_err(damaged)?;
        model.packed().map_err(|error| damaged(error.to_string()))?;
        Ok(model)
    }

    /// The architecture and its flat vector, once all the parts are found to fit each other.
    pub(crate) fn packed(&self) -> Result<(Architecture, Vec<f64>), TaskError> {
        if let Some(fault) = self.schema.contradiction().or(self.contradiction()) {
            return Err(TaskError::Contradiction(fault));
        }
        let outputs = if self.classes.len() > 2 { self.classes.len() } else { 1 };
        let hidden = &self.layers[..self.layers.len().saturating_sub(1)];
        let hidden: Vec<usize> = hidden.iter().map(|layer| layer.intercept.len()).collect();
        let architecture = Architecture::new(self.schema.width, &hidden, outputs, true)?;
        let x = architecture.pack(&self.layers)?;
        Ok((architecture, x))
    }

    fn contradiction(&self) -> Option<&'static str> {
        let Self { loss, layers, classes, schema, scaler, .. } = self;
        let suits_loss = match loss {
            Loss::Logistic => classes.len() == 2,
            _ if loss.classifies() => classes.len() >= 2,
            // A ranking is trained by squares, and has two classes.
            Loss::Squared => matches!(classes.len(), 0 | 2),
            _ => classes.is_empty(),
        };
        let labels = classes.iter().map(|class| &class.label);
        let mut first_weights = layers.iter().take(1).flat_map(|layer| &layer.weights);
        let rules = [
            (suits_loss, "the number of classes does not suit the loss"),
            (classes.is_sorted_by(|a, b| a.value < b.value), "the classes must rise"),
            (
                schema.text_labels.is_empty() || labels.eq(&schema.text_labels),
                "the labels differ from those of the schema",
            ),
            (
                first_weights.all(|weights| weights.len() == schema.width),
                "the weights differ in length from the schema's width",
            ),
            (
                scaler.suits(schema.width),
                "the scaler needs a shift and a positive scale for each feature",
            ),
        ];
        rules.into_iter().find_map(|(holds, fault)| (!holds).then_some(fault))
    }
}

impl From<Model> for ModelFile {
    fn from(model: Model) -> Self {
        let Model { loss, mut layers, classes, schema, scaler, training, .. } = model;
        let linear = if layers.len() == 1 { layers.pop() } else { None };
        let (weights, intercept) = linear.map(|layer| (layer.weights, layer.intercept)).unzip();
        let value = |class: &Class| match class.value {
            _ if !schema.text_labels.is_empty() => Value::from(class.label.as_str()),
            whole if whole as i32 as f64 == whole => Value::from(whole as i32),
            number => Value::from(number),
        };
        let values = classes.iter().map(value).collect();
        let labels = classes.into_iter().map(|class| class.label).collect();
        let format = Model::FORMAT;
        Self {
            format,
            loss,
            classes: values,
            labels,
            training,
            intercept,
            weights,
            layers,
            penalties: model.penalties,
            row_weights: model.row_weights,
            scaler,
            schema,
        }
    }
}

impl TryFrom<ModelFile> for Model {
    type Error = String;

    fn try_from(file: ModelFile) -> Result<Self, String> {
        let ModelFile { loss, classes, labels, training, mut layers, scaler, schema, .. } = file;
        match (file.weights, file.intercept) {
            (Some(weights), Some(intercept)) if layers.is_empty() => {
                layers.push(Layer { weights, intercept });
            }
            (None, None) if !layers.is_empty() => {}
            _ => return Err("it needs either `weights` and `intercept`, or `layers`".into()),
        }
        if classes.len() != labels.len() {
            return Err("`classes` and `labels` differ in length".into());
        }
        let class = |(position, (class, label)): (usize, (Value, String))| {
            let value = match &class {
                _ if schema.text_labels.is_empty() => class.as_f64(),
                text => (*text == label).then_some(position as f64),
            };
            let value =
                value.ok_or_else(|| format!("the class {class} does not suit its label"))?;
            Ok::<_, String>(Class { value, label })
        };
        let classes =
            classes.into_iter().zip(labels).enumerate().map(class).collect::<Result<_, _>>()?;
        let (penalties, row_weights) = (file.penalties, file.row_weights);
        Ok(Self { loss, layers, classes, schema, scaler, training, penalties, row_weights })
    }
}
