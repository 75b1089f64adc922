//! The kernels of a run, launch by launch.

use std::collections::HashMap;
use std::sync::Arc;

use fold_emulator::{Launch, Memory, Resources};
use fold_profile::Kernel;
use fold_ptx::Module;
use fold_source::Files;

use crate::record::Record;
use crate::{Watch, describe};

/// Its size depends on the code of the kernels, and not on how long or how often they run.
#[derive(Default)]
pub struct Recorder {
    device: Option<String>,
    records: Vec<Record>,
    /// By the address of the module, which its record keeps alive, and the index of the kernel.
    indices: HashMap<(usize, usize), usize>,
}

impl Recorder {
    /// For launches on the GPU of that name, which give counts and no events.
    pub fn on_device(name: String) -> Recorder {
        Recorder { device: Some(name), ..Recorder::default() }
    }

    /// The observer of one launch, whose outcome goes to [`Watch::finish`].
    pub fn begin(
        &mut self,
        module: &Arc<Module>,
        launch: &Launch,
        resources: &Resources,
        memory: &Memory,
    ) -> Watch<'_> {
        let index = *self.indices.entry((Arc::as_ptr(module).addr(), launch.kernel)).or_insert_with(|| {
            self.records.push(Record::new(module, launch.kernel));
            self.records.len() - 1
        });
        Watch::new(&mut self.records[index], launch, resources, memory)
    }

    /// Reads the kernels' source files, for the names in their forms.
    pub fn finish(self) -> Vec<Kernel> {
        let files = Files::default();
        let launched = self.records.iter().filter(|record| !record.kernel.launches.is_empty());
        launched.map(|record| Kernel { device: self.device.clone(), ..describe::kernel(record, &files) }).collect()
    }
}
