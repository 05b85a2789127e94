//! What a step needs of the target.

use crate::matcher::suggestion;
use crate::scenario::{Action, Calls, Output, OutputKind};
use crate::target::{Backend, ControllerSpec, Target};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Missing {
    #[error("this step needs a `controller` in the target")]
    Controller,
    #[error("the target's `controllers` has no `{0}`")]
    NamedController(String),
    #[error("`exits` is about one controller; name it with `of`")]
    OneController,
    #[error("this step needs `workloads: simulated` in the target's `cluster`")]
    Workloads,
    #[error("the target's `services` has no `{name}`{suggestion}")]
    Service { name: String, suggestion: String },
    #[error("`{0}` is a real service, so towtank neither sees nor answers the calls to it")]
    Stub(String),
    #[error("this step needs a controller that serves its metrics on `127.0.0.1:${{{{ ports.metrics }}}}`")]
    Metrics,
    #[error("a controller in the tests' own process has no log that towtank can read")]
    Log,
    #[error("only a cluster that towtank has started can switch to another build")]
    OwnCluster,
    #[error("the other build's target must have the same {0} as this one")]
    SameAs(&'static str),
}

/// Another build takes over the controllers' places in the tap.
pub(crate) fn check_switch(target: &Target, other: &Target) -> Result<(), Missing> {
    let differ =
        |of: fn(&ControllerSpec) -> String| target.controllers.iter().map(of).ne(other.controllers.iter().map(of));
    let missing = match () {
        () if target.cluster.backend == Backend::Existing => Missing::OwnCluster,
        () if differ(|spec| format!("{:?}", spec.name)) => Missing::SameAs("controllers"),
        () if differ(|spec| format!("{:?}", spec.service_account)) => Missing::SameAs("`serviceAccount`"),
        () if differ(|spec| format!("{:?}", spec.webhook_port)) => Missing::SameAs("`webhookPort`"),
        () if differ(|spec| spec.in_cluster.to_string()) => Missing::SameAs("`inCluster`"),
        () if differ(|spec| spec.needs_binaries().to_string()) => Missing::SameAs("`binaries`"),
        () => return Ok(()),
    };
    Err(missing)
}

pub(super) fn check(action: &Action, target: &Target) -> Result<(), Missing> {
    let needs_controller = match action {
        Action::Settle(settle) => settle.max_writes.is_some(),
        Action::Controller(_) | Action::Switch(_) | Action::Fault(_) | Action::Stub(_) => true,
        action => action.outputs().next().is_some(),
    };
    match action {
        _ if needs_controller && target.controllers.is_empty() => return Err(Missing::Controller),
        Action::Controller(step) if step.of.is_none() && step.exits.is_some() && target.controllers.len() > 1 => {
            return Err(Missing::OneController);
        }
        Action::Controller(step) => check_name(step.of.as_ref(), target)?,
        Action::Simulate(..) if !target.cluster.simulated_workloads => return Err(Missing::Workloads),
        _ => {}
    }
    action.outputs().try_for_each(|output| check_output(output, target))?;
    action.calls().into_iter().try_for_each(|calls| check_calls(calls, target))
}

fn check_name(of: Option<&String>, target: &Target) -> Result<(), Missing> {
    let unknown = of.filter(|_| target.controllers.iter().all(|spec| spec.name.as_ref() != of));
    unknown.map_or(Ok(()), |name| Err(Missing::NamedController(name.clone())))
}

fn check_output(output: &Output, target: &Target) -> Result<(), Missing> {
    check_name(output.of.as_ref(), target)?;
    let mut meant = target.controllers.iter().filter(|spec| output.of.is_none() || spec.name == output.of);
    match output.kind {
        OutputKind::Log(_) if meant.any(|spec| spec.in_process().is_some()) => Err(Missing::Log),
        OutputKind::Metric { .. } if !meant.any(|spec| spec.port_names().contains("metrics")) => Err(Missing::Metrics),
        _ => Ok(()),
    }
}

fn check_calls(calls: &Calls, target: &Target) -> Result<(), Missing> {
    match target.services.iter().find(|service| service.name == calls.to) {
        Some(service) if service.process().is_some() => Err(Missing::Stub(calls.to.clone())),
        None if !calls.are_into_pods() => {
            let names = target.services.iter().map(|service| service.name.as_str());
            let known = names.chain([crate::scenario::POD_EXEC, crate::scenario::POD_LOG]);
            Err(Missing::Service { name: calls.to.clone(), suggestion: suggestion(&calls.to, known) })
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("absent: {calls: cloud}", "")]
    #[case("stub: {calls: pods/log}, respond: 500", "")]
    #[case("absent: {calls: clod}", "the target's `services` has no `clod`; did you mean `cloud`?")]
    #[case("stub: {calls: cloud}, respond: 200, after: {calls: pod/exec}", "the target's `services` has no `pod/exec`")]
    #[case("fault: {calls: db}, respond: 500", "`db` is a real service")]
    #[case(
        "absent: {metric: up}",
        "this step needs a controller that serves its metrics on `127.0.0.1:${{ ports.metrics }}`"
    )]
    #[case("absent: {log: a, of: b}", "the target's `controllers` has no `b`")]
    fn what_is_missing(#[case] step: &str, #[case] start: &str) {
        let target = "{controller: {command: [a]}, services: {cloud: {stub: http}, db: {command: [b]}}}";
        let target = Target::parse("t.yaml".as_ref(), target.to_owned()).unwrap();
        let scenario = crate::scenario::load_text("a.yaml".as_ref(), "a", format!("steps: [{{{step}}}]")).unwrap();
        let missing = check(&scenario[0].steps[0].outline().action, &target).err().map(|missing| missing.to_string());
        assert!(
            missing.as_ref().map_or(start.is_empty(), |text| !start.is_empty() && text.starts_with(start)),
            "{missing:?}"
        );
    }
}
