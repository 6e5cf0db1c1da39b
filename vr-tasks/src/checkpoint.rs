//! The checkpoint file: a run's whole state, and what it was a run of.
//!
//! It is one line of JSON and then the state in CBOR, which keeps every float's bits.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{TaskError, write_atomically};

const FORMAT: u64 = 1;

/// What must be the same for a run to go on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// A hash of the features, targets and weights.
    pub(crate) data: u64,
    /// Each setting that was given and that affects the path.
    pub(crate) settings: serde_json::Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    vr_checkpoint: u64,
    #[serde(flatten)]
    identity: Identity,
    checksum: u64,
}

pub(crate) fn save(
    path: &Path,
    identity: &Identity,
    run: &impl Serialize,
) -> Result<(), TaskError> {
    write_atomically(path, |file| {
        let mut state = Vec::new();
        ciborium::into_writer(run, &mut state).map_err(std::io::Error::other)?;
        let (identity, checksum) = (identity.clone(), xxh3_64(&state));
        serde_json::to_writer(&mut *file, &Header { vr_checkpoint: FORMAT, identity, checksum })?;
        file.write_all(b"\n")?;
        file.write_all(&state)
    })
}

pub(crate) fn load<R: DeserializeOwned>(path: &Path, identity: &Identity) -> Result<R, TaskError> {
    let bytes = fs::read(path).map_err(TaskError::io(path))?;
    let damaged = || TaskError::file(path, "this is not a checkpoint, or it is damaged");
    let line_end = bytes.iter().position(|&byte| byte == b'\n').ok_or_else(damaged)?;
    let header: Value = serde_json::from_slice(&bytes[..line_end]).map_err(|_| damaged())?;
    if let Some(format) = header["vr_checkpoint"].as_u64().filter(|&format| format > FORMAT) {
        let cause = format!("the checkpoint has format {format}, which needs a newer vr");
        return Err(TaskError::file(path, cause));
    }
    let (header, state) =
        (Header::deserialize(header).map_err(|_| damaged())?, &bytes[line_end + 1..]);
    if xxh3_64(state) != header.checksum {
        return Err(damaged());
    }
    if let Some(difference) = header.identity.difference(identity) {
        return Err(TaskError::file(path, format!("the checkpoint was made with {difference}")));
    }
    ciborium::from_reader(state).map_err(|_| damaged())
}

impl Identity {
    /// How this differs from `now`, in words.
    fn difference(&self, now: &Self) -> Option<String> {
        let mut names = self.settings.keys().chain(now.settings.keys());
        let changed = names.find(|&name| self.settings.get(name) != now.settings.get(name));
        let Some(name) = changed else {
            return (self.data != now.data).then(|| "other data".into());
        };
        let show =
            |side: &Self| side.settings.get(name).map_or("left out".into(), Value::to_string);
        Some(format!("other settings: {name} was {}, and is now {}", show(self), show(now)))
    }
}
