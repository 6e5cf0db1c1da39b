//! The checkpoint file: a run's whole state, and what it was a run of.
//!
//! It is one line of JSON, the state in CBOR, which keeps every float's bits, and a checksum.

use std::fs;
use std::io::{self, BufWriter, IntoInnerError, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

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
}

pub(crate) fn save(
    path: &Path,
    identity: &Identity,
    run: &impl Serialize,
) -> Result<(), TaskError> {
    write_atomically(path, |file| {
        // Buffered, because the state comes a number at a time.
        let mut content = BufWriter::new(Hashing { file, hash: Xxh3::new() });
        let header = Header { vr_checkpoint: FORMAT, identity: identity.clone() };
        writeln!(content, "{}", serde_json::json!(header))?;
        ciborium::into_writer(run, &mut content).map_err(|error| match error {
            ciborium::ser::Error::Io(error) => error,
            other => io::Error::other(other),
        })?;
        let Hashing { file, hash } = content.into_inner().map_err(IntoInnerError::into_error)?;
        file.write_all(&hash.digest().to_le_bytes())
    })
}

/// Hashes what it writes, so that a large state needs no copy in memory.
struct Hashing<'a> {
    file: &'a mut dyn Write,
    hash: Xxh3,
}

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hash.update(bytes);
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(crate) fn load<R: DeserializeOwned>(path: &Path, identity: &Identity) -> Result<R, TaskError> {
    let bytes = fs::read(path).map_err(TaskError::io(path))?;
    let damaged = || TaskError::file(path, "this is not a checkpoint, or it is damaged");
    let line = bytes.split_inclusive(|&byte| byte == b'\n').next().ok_or_else(damaged)?;
    let header: Value = serde_json::from_slice(line).map_err(|_| damaged())?;
    if let Some(format) = header["vr_checkpoint"].as_u64().filter(|&format| format > FORMAT) {
        let cause = format!("the checkpoint has format {format}, which needs a newer vr");
        return Err(TaskError::file(path, cause));
    }
    let header = Header::deserialize(header).map_err(|_| damaged())?;
    let (state, checksum) = bytes[line.len()..].split_last_chunk().ok_or_else(damaged)?;
    if xxh3_64(&bytes[..line.len() + state.len()]) != u64::from_le_bytes(*checksum) {
        return Err(damaged());
    }
    if let Some(difference) = header.identity.difference(identity) {
        return Err(TaskError::file(path, format!("the checkpoint was made with {difference}")));
    }
    ciborium::from_reader(state)
        .map_err(|_| TaskError::file(path, "the checkpoint holds a solver that this vr cannot run"))
}

impl Identity {
    /// The same with one of a job's own settings.
    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.settings.insert(name.into(), serde_json::json!(value));
        self
    }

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
