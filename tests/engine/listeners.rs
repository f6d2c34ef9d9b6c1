use std::sync::Mutex;

use autoknit::engine::{Listener, Progress};

use crate::*;

/// Notes the sequence number of each entry that it hears of.
#[derive(Default)]
struct Notes(Mutex<Vec<u64>>);

impl Listener for Notes {
    fn hear(&self, progress: &Progress) {
        if let Progress::Recorded(entry, _) = progress {
            self.0.lock().unwrap().push(entry.seq);
        }
    }
}

#[test]
fn every_listener_hears_every_entry_in_order() {
    let task = recorded(project([part("core")])).unplanned();
    let [first, second] = [(); 2].map(|()| Arc::new(Notes::default()));
    let engine = task.engine().with_listener(first.clone()).with_listener(second.clone());
    let outcome = block_on(task.open(&engine).build());
    assert_eq!(outcome.snapshot.status, autoknit::journal::Status::Complete);
    let all = Vec::from_iter(1..=task.read(".autoknit/dispatch.jsonl").lines().count() as u64);
    assert_eq!([&*first.0.lock().unwrap(), &*second.0.lock().unwrap()], [&all, &all]);
}
