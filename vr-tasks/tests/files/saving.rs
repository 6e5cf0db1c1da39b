use std::sync::atomic::Ordering;
use std::{fs, io};

use vr_datasets::generate::Generator;
use vr_tasks::{Control, Event, LossKind, Settings, Status, fit, write_atomically};

#[test]
fn a_write_that_fails_midway_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, "earlier").unwrap();
    let failed = write_atomically(&path, |file| {
        file.write_all(&[0; 100_000])?;
        assert_eq!(fs::read(&path)?, b"earlier");
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(failed.is_err());
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

/// Two runs in one process are cancelled: one during its set-up and one while it solves.
#[test]
fn cancelled_runs_resume_to_the_bits_of_a_whole_one() {
    let generator = Generator { rows: 200, columns: 5, outliers: 0.1, ..Generator::default() };
    let data = generator.regression::<f64>().unwrap().data;
    let settings = Settings { loss: Some(LossKind::Cauchy), ..Settings::default() };
    let run = |control: &mut Control| fit((&data).try_into().unwrap(), &settings, control).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");

    let mut in_set_up = Control { checkpoint: Some(path.clone()), ..Control::default() };
    in_set_up.cancel.store(true, Ordering::Relaxed);
    assert_eq!(run(&mut in_set_up).report.status, Status::Interrupted);
    assert!(!path.exists());

    let mut solving = Control { checkpoint: Some(path.clone()), ..Control::default() };
    let cancel = solving.cancel.clone();
    solving.listener = Box::new(move |event| {
        if matches!(event, Event::Progress { passes, .. } if passes > 0.0) {
            cancel.store(true, Ordering::Relaxed);
        }
    });
    assert_eq!(run(&mut solving).report.status, Status::Interrupted);
    let resumed = run(&mut Control { resume: Some(path), ..Control::default() });
    assert_eq!(resumed.report.status, Status::Converged);
    assert_eq!(resumed.model, run(&mut Control::default()).model);
}
