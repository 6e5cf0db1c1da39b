//! Writing a file so that no failure leaves it half written.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::TaskError;

/// Writes a file beside `path`, and renames it over `path` once it is whole and on the disk.
/// A link is followed, and a device or pipe is written directly.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), TaskError> {
    let fill = |file: &fs::File| {
        let mut writer = BufWriter::new(file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let replace = || {
        if is_stream(path) {
            return fill(&fs::OpenOptions::new().write(true).open(path)?);
        }
        let temporary = temporary_beside(path)?;
        fill(temporary.as_file())?;
        if let Ok(previous) = path.metadata() {
            temporary.as_file().set_permissions(previous.permissions())?;
        }
        temporary.as_file().sync_all()?;
        temporary.persist(resolve(path)?)?;
        Ok(())
    };
    replace().map_err(TaskError::io(path))
}

/// Refuses, before any work is done, an output that cannot be written or that is also one of
/// the `others`, under any name. Among those, `-` is standard input.
pub fn check_output(path: &Path, others: &[&Path]) -> Result<(), TaskError> {
    if path == Path::new("-") {
        return Err(TaskError::file(path, "this stands for standard input; name a file"));
    }
    if path.is_dir() || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
        return Err(TaskError::file(path, "this is a folder, but the output must be a file"));
    }
    if is_stream(path) {
        return Ok(());
    }
    if let Some(other) = others.iter().find(|other| is_same_file(path, other)) {
        let cause = format!("the output would overwrite {}, which this job uses", other.display());
        return Err(TaskError::file(path, cause));
    }
    let mut printed_to = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
    if handle(path).is_some_and(|file| printed_to.any(|stream| stream == file)) {
        return Err(TaskError::file(path, "the output would overwrite what this job prints"));
    }
    if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
        return Err(TaskError::file(path, "the file is read-only"));
    }
    temporary_beside(path).map(drop).map_err(TaskError::io(path))
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    match handle(first).zip(handle(second)) {
        Some((first, second)) => first == second,
        None => matches!((resolve(first), resolve(second)), (Ok(a), Ok(b)) if a == b),
    }
}

/// Pipes have none here, because opening one would disturb it.
fn handle(path: &Path) -> Option<Handle> {
    if path == Path::new("-") {
        return Handle::stdin().ok();
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}

fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The absolute path without links, of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let absolute = std::path::absolute(path)?;
        let parts = absolute.parent().zip(absolute.file_name());
        let (folder, name) =
            parts.filter(|_| error.kind() == io::ErrorKind::NotFound).ok_or(error)?;
        match path.read_link() {
            Ok(target) => resolve(&folder.join(target)),
            Err(_) => Ok(folder.canonicalize()?.join(name)),
        }
    })
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let target = resolve(path)?;
    // Made like any new file, so that it gets the user's usual permissions.
    let create = |name: &Path| fs::File::create_new(name);
    tempfile::Builder::new().prefix(".vr-").make_in(target.parent().unwrap_or(&target), create)
}
