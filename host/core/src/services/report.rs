//! How services are described to the operator.

use std::collections::BTreeMap;

use openclaw_protocol::services::Provided;
use serde::{Deserialize, Serialize};

use super::provided;
use crate::Host;
use crate::plugin::Plugin;
use crate::readiness::Need;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ServiceSummary {
    pub name: String,
    /// First installed first.
    pub providers: Vec<Provided>,
    /// The provider that `openclaw.yaml` names.
    pub chosen: Option<String>,
    pub consumers: Vec<ServiceConsumer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServiceConsumer {
    pub plugin: String,
    /// The range that it asks for.
    pub version: Option<String>,
    pub optional: bool,
    /// The plugin that its calls go to.
    pub provider: Option<String>,
    /// Why there is none.
    pub error: Option<String>,
}

impl Host {
    /// Every service that is provided, required or named in the config, by name.
    pub async fn services(&self) -> Vec<ServiceSummary> {
        let catalogue = self.0.ready_to_list(Need::Offer).await;
        let mut all = BTreeMap::<String, ServiceSummary>::new();
        for (name, id) in &catalogue.policies.settings.service_providers {
            all.entry(name.clone()).or_default().chosen = Some(id.clone());
        }
        for member in &catalogue.members {
            for service in &member.offer.services {
                let summary = all.entry(service.definition.name.clone()).or_default();
                summary.providers.push(provided((member, service)));
            }
            let Some((plan, required)) = member.plugin.needs() else { continue };
            for required in required {
                let provider =
                    catalogue.provider(&plan, &required).map(|(member, _)| member.plugin.id.clone());
                all.entry(required.name).or_default().consumers.push(ServiceConsumer {
                    plugin: member.plugin.id.clone(),
                    version: required.version,
                    optional: required.optional,
                    error: provider.as_ref().err().map(ToString::to_string),
                    provider: provider.ok(),
                });
            }
        }
        all.into_iter().map(|(name, summary)| ServiceSummary { name, ..summary }).collect()
    }
}

impl Plugin {
    /// The services that it cannot do without and that are not being served. Call it with no plugin's
    /// state locked.
    pub fn waiting_for(&self) -> Vec<String> {
        let (Some((plan, required)), Some(host)) = (self.needs(), self.host.upgrade()) else {
            return Vec::new();
        };
        let (catalogue, is_enabled) = (host.catalogue(), self.state.lock().is_enabled());
        let is_down = |provider: &Plugin| {
            provider.state.lock().serving().is_none_or(|supervisor| supervisor.status().problem.is_some())
        };
        let needed = required.into_iter().filter(|required| is_enabled && !required.optional);
        let lacking = needed.filter(|required| {
            catalogue.provider(&plan, required).ok().is_none_or(|(member, _)| is_down(&member.plugin))
        });
        lacking.map(|required| required.name).collect()
    }
}
