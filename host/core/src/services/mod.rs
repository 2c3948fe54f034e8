//! Services: which plugin provides each, who waits for it, and the calls between them.

mod call;
mod order;
mod report;

use openclaw_manifest::{Permissions, Plan, Problem, check_service_name, service_range, service_version};
use openclaw_protocol::messages::Registrations;
use openclaw_protocol::services::{Provided, Requirement, ServiceDefinition};

pub(crate) use self::order::{Consuming, announce_changes, stop_in_order};
pub use self::report::{ServiceConsumer, ServiceSummary};
use crate::catalogue::{Catalogue, Member};
use crate::plugin::Plugin;

/// One that a plugin offers, checked.
pub(crate) struct Service {
    pub definition: ServiceDefinition,
    version: semver::Version,
}

impl Service {
    pub fn new(definition: &ServiceDefinition) -> Result<Self, Problem> {
        check_service_name(&definition.name)?;
        let version = service_version(&definition.version).map_err(|it| it.about(&definition.name))?;
        Ok(Self { definition: definition.clone(), version })
    }
}

/// Each service once. The manifest's word on it wins over the code's.
fn requirements(plan: &Plan, registered: &Registrations) -> Vec<Requirement> {
    let mut names = std::collections::HashSet::new();
    let all = plan.spec.declared.requires.iter().chain(&registered.requires);
    all.filter(|required| names.insert(&required.name)).cloned().collect()
}

impl Plugin {
    /// What it requires as far as is known, and the plan that says what it is granted.
    fn needs(&self) -> Option<(std::sync::Arc<Plan>, Vec<Requirement>)> {
        let state = self.state.lock();
        let plan = state.plan()?;
        let required = requirements(&plan, &state.offer.registrations);
        (!required.is_empty()).then_some((plan, required))
    }
}

fn check_grant(plan: &Plan, name: &str) -> Result<(), Problem> {
    if plan.permissions.services.contains(name) {
        return Ok(());
    }
    check_service_name(name)?;
    let needed = Permissions { services: [name.to_owned()].into(), ..Permissions::default() };
    plan.demand("services", &needed)
}

impl Catalogue {
    /// First installed first.
    fn offers<'a>(&'a self, name: &str) -> impl Iterator<Item = (&'a Member, &'a Service)> {
        self.members.iter().filter_map(move |member| {
            Some((member, member.offer.services.iter().find(|service| service.definition.name == name)?))
        })
    }

    /// The operator's choice, or else the first installed whose version fits: a newcomer must not take
    /// over the calls of those before it.
    fn provider(&self, plan: &Plan, required: &Requirement) -> Result<(&Member, &Service), Problem> {
        let Requirement { name, version, .. } = required;
        check_grant(plan, name)?;
        let range = version.as_deref().map(service_range).transpose()?;
        let chosen = self.policies.settings.service_providers.get(name);
        let candidates =
            || self.offers(name).filter(|(member, _)| chosen.is_none_or(|id| *id == member.plugin.id));
        let fits = |service: &Service| range.as_ref().is_none_or(|range| range.matches(&service.version));
        if let Some(found) = candidates().find(|(member, service)| member.can_run && fits(service)) {
            return Ok(found);
        }
        let (message, hint) = match (candidates().next(), chosen) {
            (Some((member, service)), _) if !fits(service) => (
                format!(
                    "`{name}` is needed in version {}, and plugin `{}` provides {}",
                    version.as_deref().unwrap_or_default(),
                    member.plugin.id,
                    service.version
                ),
                "update one of the two plugins, or install another provider".to_owned(),
            ),
            (Some((member, _)), _) => return Err(not_running(&member.plugin, name)),
            (None, Some(id)) => (
                format!("`{id}` is chosen to provide `{name}`, and no enabled plugin of that id does"),
                format!("enable it, or correct services.{name}.provider in openclaw.yaml"),
            ),
            (None, None) => {
                (format!("no enabled plugin provides `{name}`"), "install or enable one that does".to_owned())
            }
        };
        Err(Problem::new(message).with_hint(hint))
    }

    fn available(&self, plan: &Plan, required: &[Requirement]) -> Vec<Provided> {
        let found = required.iter().filter_map(|required| self.provider(plan, required).ok());
        found.map(provided).collect()
    }
}

fn provided((member, service): (&Member, &Service)) -> Provided {
    Provided { plugin: member.plugin.id.clone(), definition: service.definition.clone() }
}

fn not_running(provider: &Plugin, service: &str) -> Problem {
    Problem::new(format!("plugin `{}`, which provides `{service}`, is not running", provider.id))
        .with_hint(format!("`openclaw plugins inspect {}` says why", provider.id))
}
