//! Reads a suite and decides what runs. Everything that can be wrong without a cluster is found here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::options::undeclared_setting;
use super::{Selection, Setup, imported};
use crate::environment::Blueprint;
use crate::install::Bundle;
use crate::run::Job;
use crate::scenario::{self, Action, Scenario, Standing, time};
use crate::snapshot::Mode;
use crate::target::{Target, service_outline};
use crate::yaml::{InputError, MAX_DURATION};

pub(crate) struct Plan {
    pub(crate) dir: PathBuf,
    pub(crate) target: Target,
    pub(crate) jobs: Vec<Job>,
    /// Selected, but of a behaviour that the target does not claim.
    pub(crate) unclaimed: Vec<Scenario>,
    /// Selected, but in need of a virtual clock that this system does not have.
    pub(crate) skipped: Vec<Scenario>,
    pub(crate) notes: Vec<String>,
}

/// The values, or every distinct error.
fn all<T>(results: impl Iterator<Item = Result<T, InputError>>) -> Result<Vec<T>, Vec<InputError>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    results.for_each(|result| result.map_or_else(|error| errors.push(error), |value| values.push(value)));
    errors.dedup_by_key(|error| error.to_string());
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

impl Plan {
    pub(crate) fn load(setup: &Setup, selection: &Selection) -> Result<Self, Vec<InputError>> {
        let (dir, mut notes) = (setup.suite_dir().map_err(|error| vec![error])?, Vec::new());
        let (files, mut paths) = (scenario::discover(&dir), imported::paths(selection.filters.iter()));
        if files.is_err() && selection.filters.is_empty() {
            paths = crate::import::default_folders(&dir).map_err(|error| vec![error])?;
        }
        let (files, no_files) = match files {
            Err(error) if paths.is_empty() => return Err(vec![error]),
            Err(error) => (Vec::new(), Some(error)),
            Ok(files) => (files, None),
        };
        let scenarios = all(scenario::load_files(&files).into_iter());
        let (target, mut scenarios) = match (setup.load_target(&mut notes), scenarios) {
            (Ok(target), Ok(scenarios)) => (target, scenarios.into_iter().flatten().collect::<Vec<_>>()),
            (target, scenarios) => {
                return Err(target.err().into_iter().chain(scenarios.err().into_iter().flatten()).collect());
            }
        };
        paths.retain(|path| !scenarios.iter().any(|scenario| is_under(scenario, path)));
        for path in &paths {
            // A filter that also names scenarios may be meant for those alone, and a folder of numbered manifests is no test.
            let has_namesakes = scenarios.iter().any(matcher(&path.to_string_lossy()));
            let found = imported::tests(path, &target, &mut notes);
            let found = found.or_else(|error| if has_namesakes { Ok(Vec::new()) } else { Err(vec![error]) })?;
            if !has_namesakes || found.iter().any(imported::checks_something) {
                imported::add(&mut scenarios, found, &mut notes);
            }
        }
        if let Some(error) = no_files.filter(|_| scenarios.is_empty()) {
            return Err(vec![InputError::in_file(&paths[0], "it holds no test of kuttl or Chainsaw"), error]);
        }
        check_claims(&target, &scenarios).map_err(|error| vec![error])?;
        let selected = select(scenarios, selection).map_err(|error| vec![error])?;
        imported::check_supported(&selected)?;
        let (switched_off, selected): (Vec<_>, Vec<_>) =
            selected.into_iter().partition(|scenario| matches!(scenario.standing, Standing::Skipped));
        notes.extend(switched_off.iter().map(|scenario| format!("SKIPPED {}: it says `skip: true`", scenario.name)));
        let (claimed, unclaimed): (Vec<_>, Vec<_>) =
            selected.into_iter().partition(|scenario| is_claimed(&target, scenario));
        let behaviours: BTreeSet<_> = unclaimed.iter().filter_map(|scenario| scenario.behaviour.as_deref()).collect();
        if !behaviours.is_empty() {
            let behaviours = Vec::from_iter(behaviours).join(", ");
            notes.push(format!(
                "{} left out, as the target does not claim {behaviours}",
                crate::report::count(unclaimed.len(), "test")
            ));
        }
        let (mut skipped, claimed): (Vec<_>, Vec<_>) =
            claimed.into_iter().partition(|scenario| !scenario.advances().is_zero() && target.skips_clock().is_some());
        if let Some(why) = target.skips_clock() {
            notes.extend(skipped.iter().map(|scenario| format!("SKIPPED {}: it needs a virtual clock", scenario.name)));
            notes.push(format!(
                "there is no virtual clock, as {why}; the controller's timers are not fired before checks"
            ));
        }
        skipped.extend(switched_off);
        let unsharded = claimed.len();
        let shared = claimed
            .into_iter()
            .enumerate()
            .filter(|(position, _)| selection.shard.is_none_or(|shard| shard.has(*position)));
        let jobs = all(shared.map(|(_, scenario)| Self::job(&dir, &target, scenario)))?;
        if jobs.is_empty() && unsharded > 0 {
            let tests = crate::report::count(unsharded, "test");
            return Err(vec![InputError::plain(format!("no test is selected: {tests} cannot fill so many shards"))]);
        }
        if jobs.is_empty() {
            let why = notes
                .last()
                .filter(|_| !unclaimed.is_empty() || !skipped.is_empty())
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
            return Err(vec![InputError::plain(format!("no test is selected{why}"))]);
        }
        notes.extend(jobs.iter().flat_map(|job| job.scenario.notes.clone()).collect::<BTreeSet<_>>());
        Ok(Self { dir, target, jobs, unclaimed, skipped, notes })
    }

    /// The job that runs a scenario of the suite in `dir` against the target.
    pub(crate) fn job(dir: &Path, target: &Target, scenario: Scenario) -> Result<Job, InputError> {
        match &scenario.standing {
            Standing::Runs => {}
            Standing::Skipped => return Err(InputError::at(&scenario.location, "it says `skip: true`")),
            Standing::Refused(why) => return Err(why.clone()),
        }
        let mut settings = target.settings.clone();
        for (name, (value, location)) in &scenario.settings {
            value.clone_into(
                settings.get_mut(name).ok_or_else(|| InputError::at(location, undeclared_setting(name, target)))?,
            );
        }
        let services = service_outline(&target.services);
        for template in &scenario.steps {
            let step = template.outline();
            super::needs::check(&step.action, target)
                .map_err(|missing| InputError::wrap_at(&step.location, missing))?;
            template.check_services(&services)?;
            if let Action::Switch(Some(file)) = &step.action {
                super::check_switch(target, &Target::load(file)?)
                    .map_err(|why| InputError::wrap_at(&step.location, why))?;
            }
        }
        let moves_clock =
            check_time(target, &scenario)? || (scenario.retry_window.is_some() && target.skipping().is_some());
        let misses_events = |step: &scenario::StepTemplate| matches!(&step.outline().action, Action::Fault(fault) if fault.respond.is_of_cache());
        Ok(Job {
            settings,
            timeout: scenario.timeout.unwrap_or(target.timeout),
            snapshot_dir: scenario.snapshot_dir(dir),
            snapshot_mode: Mode::Review,
            // A watch that ends or lags does so for every scenario.
            serial: scenario.serial || moves_clock || scenario.steps.iter().any(misses_events),
            detailed: false,
            omits_output: false,
            keep_on_failure: false,
            scenario: Arc::new(scenario),
        })
    }

    /// Reads the manifests to install. Listing tests does without.
    pub(crate) fn blueprint(&self) -> Result<Arc<Blueprint>, Vec<InputError>> {
        let bundle = Bundle::load(&self.target).map_err(|error| vec![error])?;
        Ok(Arc::new(Blueprint { target: self.target.clone(), bundle }))
    }
}

/// Tells whether the scenario moves the controllers' clock.
fn check_time(target: &Target, scenario: &Scenario) -> Result<bool, InputError> {
    let (is_virtual, mut ahead) = (target.skipping().is_some(), Duration::ZERO);
    for step in scenario.steps.iter().map(|step| step.outline()) {
        let Some(length) = step.action.advances() else { continue };
        if is_virtual {
            time::check(ahead, length, scenario.clock_step)
                .map_err(|error| InputError::wrap_at(&step.location, error))?;
            ahead += length;
        } else if matches!(step.action, Action::Advance(_)) || length > MAX_DURATION {
            return Err(InputError::at(
                &step.location,
                "this step needs `clock: virtual` in the target's `controller`",
            ));
        }
    }
    Ok(!ahead.is_zero())
}

fn is_claimed(target: &Target, scenario: &Scenario) -> bool {
    target.claims.as_ref().zip(scenario.behaviour.as_ref()).is_none_or(|(claims, behaviour)| claims.contains(behaviour))
}

/// A misspelt claim or behaviour would leave tests out of a run that then passes.
fn check_claims(target: &Target, scenarios: &[Scenario]) -> Result<(), InputError> {
    for scenario in scenarios.iter().filter(|scenario| !is_claimed(target, scenario)) {
        let behaviour = scenario.behaviour.as_deref().unwrap_or_default();
        let letters = |word: &str| word.to_lowercase().replace(char::is_numeric, "");
        let is_slip = |claim: &&String| {
            let distance = strsim::damerau_levenshtein(&letters(claim), &letters(behaviour));
            claim.eq_ignore_ascii_case(behaviour) || (distance == 1 && claim.len() > 4)
        };
        if let Some(claim) = target.claims.iter().flatten().find(is_slip) {
            let message =
                format!("its behaviour is `{behaviour}` and the target claims `{claim}`; is one of them misspelt?");
            return Err(InputError::at(&scenario.location, message));
        }
    }
    Ok(())
}

fn is_under(scenario: &Scenario, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| scenario.file.canonicalize().is_ok_and(|file| file.starts_with(path)))
}

fn matcher(filter: &str) -> impl Fn(&Scenario) -> bool + use<> {
    let filter = filter.to_owned();
    move |scenario| scenario.name.contains(&filter) || is_under(scenario, Path::new(&filter))
}

fn select(scenarios: Vec<Scenario>, selection: &Selection) -> Result<Vec<Scenario>, InputError> {
    let filters: Vec<_> = selection.filters.iter().map(|filter| matcher(filter)).collect();
    if let Some((_, text)) = filters.iter().zip(&selection.filters).find(|(matches, _)| !scenarios.iter().any(matches))
    {
        return Err(InputError::plain(format!("no test matches `{text}`; `towtank list` shows their names")));
    }
    if let Some(tag) = selection.tags.iter().find(|tag| !scenarios.iter().any(|scenario| scenario.tags.contains(tag))) {
        return Err(InputError::plain(format!("no test has the tag `{tag}`")));
    }
    let wanted = |scenario: &Scenario| {
        let has_any = |tags: &[String]| tags.iter().any(|tag| scenario.tags.contains(tag));
        (filters.is_empty() || filters.iter().any(|matches| matches(scenario)))
            && (selection.tags.is_empty() || has_any(&selection.tags))
            && !has_any(&selection.skip_tags)
    };
    Ok(scenarios.into_iter().filter(wanted).collect())
}
