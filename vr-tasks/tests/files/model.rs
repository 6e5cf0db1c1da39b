use std::fs;

use rstest::rstest;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use vr_datasets::{Options, Scaling, read, read_like};
use vr_tasks::{Control, Settings, TaskError, fit};

use super::*;

const TABLE: &str = "size,city,y\n0.1,Oslo,cat\n,Bern,dog\n0.7,Oslo,eel\n1e-3,Bern,cat\n";

fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

fn trained(hidden: &[usize]) -> Model {
    let data = read::<f32>(file(TABLE), &Options::default()).unwrap();
    let settings =
        Settings { hidden: hidden.into(), scale: Scaling::Standard, ..Settings::default() };
    fit((&data).try_into().unwrap(), &settings, &mut Control::default()).unwrap().model.unwrap()
}

fn text(model: &Model) -> Vec<u8> {
    let file = file("");
    model.save(file.path()).unwrap();
    fs::read(file).unwrap()
}

fn load(text: impl AsRef<[u8]>) -> Result<Model, TaskError> {
    Model::load(file(text).path())
}

fn edited(model: &Model, place: &str, value: Value) -> Result<Model, TaskError> {
    let mut fields: Value = serde_json::from_slice(&text(model)).unwrap();
    *fields.pointer_mut(place).unwrap() = value;
    load(fields.to_string())
}

#[test]
fn a_trained_model_comes_back_equal() {
    for model in [trained(&[]), trained(&[3, 2])] {
        assert_eq!(load(text(&model)).unwrap(), model);
    }
}

#[test]
fn every_float_keeps_its_bits() {
    let scattered = (1..5000u64).map(|k| f64::from_bits(k.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let edges = [-0.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, 0.1 + 0.2];
    let weights: Vec<f64> = scattered.filter(|w| w.is_finite()).chain(edges).collect();
    let mut model = identity(Loss::Huber { scale: 1.0 / 3.0 }, 0);
    (model.schema.width, model.layers[0].weights[0]) = (weights.len(), weights);
    let bits =
        |model: &Model| Vec::from_iter(model.layers[0].weights[0].iter().map(|w| w.to_bits()));
    let loaded = load(text(&model)).unwrap();
    assert_eq!((bits(&loaded), loaded.loss), (bits(&model), model.loss));
}

#[rstest]
#[case("/format", json!(2), "format 2, which needs a newer vr")]
#[case("/format", json!(0), "damaged")]
#[case("/loss/name", json!("squared"), "does not suit the loss")]
#[case("/loss/name", json!("logistic"), "does not suit the loss")]
#[case("/weights/1", json!([1.0]), "differ in length")]
#[case("/weights/0/0", Value::Null, "expected f64")]
#[case("/intercept", json!([0.0]), "intercept")]
#[case("/classes/0", json!("dog"), "does not suit its label")]
#[case("/labels", json!(["cat"]), "differ in length")]
#[case("/scaler/scale/0", json!(0), "a positive scale")]
#[case("/scaler/shift", json!([]), "a shift")]
#[case("/schema/width", json!(1u64 << 40), "do not add up")]
#[case("/schema/text_labels/0", json!("ant"), "the labels differ")]
#[case("/schema/columns/1/role/category/levels/0", json!("Oslo"), "the same level twice")]
fn an_edit_that_breaks_a_model_is_named(
    #[case] place: &str,
    #[case] value: Value,
    #[case] cause: &str,
) {
    let message = edited(&trained(&[]), place, value).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn numeric_classes_must_rise() {
    let error = edited(&identity(Loss::Logistic, 2), "/classes", json!([1, 0])).unwrap_err();
    assert!(error.to_string().contains("the classes must rise"), "{error}");
}

#[test]
fn a_model_that_is_cut_short_is_refused() {
    let whole = text(&trained(&[]));
    for length in (0..whole.len() - 1).step_by(7) {
        assert!(load(&whole[..length]).unwrap_err().to_string().contains("damaged"));
    }
}

/// The pointer of every value in `value`, which is at `place`.
fn places(value: &Value, place: String) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(k, v)| (k.to_string(), v)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, v)| (name.clone(), v)).collect(),
        _ => Vec::new(),
    };
    let below = inner.into_iter().flat_map(|(key, value)| places(value, format!("{place}/{key}")));
    below.chain([place.clone()]).collect()
}

#[test]
fn any_edit_gives_an_error_or_a_prediction_for_each_row() {
    let (model, table) = (Model { training: Value::Null, ..trained(&[2]) }, file(TABLE));
    let fields: Value = serde_json::from_slice(&text(&model)).unwrap();
    let values = [json!(null), json!(0), json!(u64::MAX), json!(1e308), json!([]), json!("target")];
    for place in places(&fields, String::new()) {
        for value in &values {
            let mut fields = fields.clone();
            *fields.pointer_mut(&place).unwrap() = value.clone();
            let Ok(model) = load(fields.to_string()) else { continue };
            let Ok(data) = read_like(&table, &model.schema, &Options::default()) else { continue };
            let Ok(predictions) = model.predict(data.features) else { continue };
            assert_eq!(predictions.classes().unwrap().count(), 4, "{place} = {value}");
        }
    }
}
