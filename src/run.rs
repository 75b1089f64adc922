//! `fold run`: joins the tracer to the analysis, and saves what they find.

use std::path::Path;

use anyhow::ensure;
use fold_folder::{Analysis, Method};
use fold_gpu_trace::Findings;
use fold_profile::{Ending, Profile};
use fold_tracer::Options;

use crate::arguments::Side;
use crate::cuda::Cuda;
use crate::progress::Progress;
use crate::show::{self, OutputFile, same_file};
use crate::{arguments, machine};

pub fn run(arguments: &arguments::Run) -> anyhow::Result<Ending> {
    // A long run must not end in the news that its result has nowhere to go.
    refuse_collisions(arguments)?;
    let profile_file = OutputFile::prepare(&arguments.output)?;
    let json_file = arguments.json.as_deref().map(OutputFile::prepare).transpose()?;

    let mut profile = measure(arguments)?;
    profile.take_fingerprints();
    profile_file.write(|file| profile.write_to(file))?;
    let review = fold_advisor::review(&profile);
    if let Some(json_file) = json_file {
        json_file.write(|file| fold_report::json(&profile, &review, file))?;
    }
    show::summary(&profile, &review, &arguments.output);
    Ok(profile.run.ending)
}

fn refuse_collisions(arguments: &arguments::Run) -> anyhow::Result<()> {
    let program = Path::new(&arguments.command[0]);
    let is_path = program.as_os_str().as_encoded_bytes().contains(&b'/');
    for output in [&arguments.output].into_iter().chain(&arguments.json) {
        ensure!(
            !(is_path && same_file(output, program)),
            "cannot write {}: it is the program itself",
            output.display()
        );
    }
    if let Some(json) = &arguments.json {
        ensure!(!same_file(json, &arguments.output), "cannot write {}: it is the profile itself", json.display());
    }
    Ok(())
}

fn measure(arguments: &arguments::Run) -> anyhow::Result<Profile> {
    let mut analysis = Analysis::new(if arguments.reference { Method::Reference } else { Method::Fast });
    let mut progress = Progress::start();
    let mut cuda = Cuda::new(arguments, progress.clone());
    let outcome = if arguments.only == Some(Side::Gpu) {
        fold_tracer::run_natively(&arguments.command, &mut cuda)?
    } else {
        fold_tracer::trace(&arguments.command, &Options { summarise: !arguments.reference }, &mut cuda, &mut |event| {
            analysis.feed(event);
            progress.traced(|| analysis.instructions());
        })?
    };
    progress.finishing();
    let Findings { kernels, notes } = cuda.finish();
    let command = arguments.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let profile = analysis.finish(command, outcome.ending, [outcome.notes, notes].concat(), machine::this_one());
    Ok(Profile { kernels, ..profile })
}
