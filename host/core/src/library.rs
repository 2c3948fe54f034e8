//! Plugins' resources and prompts. On a clash the first installed plugin keeps the name; the qualified
//! name, `plugin:<id>/<uri>` or `<id>__<prompt>`, always reaches the other.

use std::collections::HashSet;
use std::sync::Arc;

use openclaw_protocol::library::{
    GetPrompt, PromptDefinition, ReadResource, ResourceDefinition, ResourceTemplateDefinition,
};
use openclaw_protocol::messages::{Registrations, method};
use openclaw_protocol::{ErrorKind, RpcError, parse_params};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::catalogue::{Catalogue, Member};
use crate::readiness::Need;
use crate::{Caller, Host};

const QUALIFIER: &str = "plugin:";

trait Listed: Clone {
    fn all(registrations: &Registrations) -> &[Self];

    fn name(&mut self) -> &mut String;

    fn qualified(plugin: &str, name: &str) -> String {
        format!("{QUALIFIER}{plugin}/{name}")
    }
}

impl Listed for ResourceDefinition {
    fn all(registrations: &Registrations) -> &[Self] {
        &registrations.resources
    }

    fn name(&mut self) -> &mut String {
        &mut self.uri
    }
}

impl Listed for ResourceTemplateDefinition {
    fn all(registrations: &Registrations) -> &[Self] {
        &registrations.resource_templates
    }

    fn name(&mut self) -> &mut String {
        &mut self.uri_template
    }
}

impl Listed for PromptDefinition {
    fn all(registrations: &Registrations) -> &[Self] {
        &registrations.prompts
    }

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn qualified(plugin: &str, name: &str) -> String {
        format!("{plugin}__{name}")
    }
}

impl Catalogue {
    fn offered<T: Listed>(&self) -> Vec<T> {
        let (mut all, mut taken) = (Vec::new(), HashSet::new());
        for member in &self.members {
            for mut item in T::all(&member.offer.registrations).iter().cloned() {
                let name = item.name();
                let qualified = T::qualified(&member.plugin.id, name);
                if name.starts_with(QUALIFIER) || !taken.insert(name.clone()) {
                    name.clone_from(&qualified);
                }
                if taken.insert(qualified) && member.is_listed {
                    all.push(item);
                }
            }
        }
        all
    }

    /// Who has `uri`, and what they call it.
    fn resource<'a>(&self, uri: &'a str) -> Option<(&Member, &'a str)> {
        let find = |has: &dyn Fn(&Registrations) -> bool| {
            self.members.iter().find(|member| has(&member.offer.registrations))
        };
        if let Some((id, own)) = uri.strip_prefix(QUALIFIER).and_then(|rest| rest.split_once('/')) {
            return Some((self.members.iter().find(|member| member.plugin.id == id)?, own));
        }
        let member = find(&|all| all.resources.iter().any(|resource| resource.uri == uri))
            .or_else(|| find(&|all| all.resource_templates.iter().any(|it| fits(&it.uri_template, uri))))?;
        Some((member, uri))
    }

    fn prompt(&self, name: &str) -> Option<(&Member, &str)> {
        let all = self.members.iter().flat_map(|member| {
            member.offer.registrations.prompts.iter().map(move |prompt| (member, prompt.name.as_str()))
        });
        all.into_iter()
            .find(|(member, own)| *own == name || PromptDefinition::qualified(&member.plugin.id, own) == name)
    }
}

/// Whether `uri` has the template's plain parts, in order. The plugin is the judge of the rest.
fn fits(template: &str, uri: &str) -> bool {
    let parts: Vec<_> = template.split(['{', '}']).step_by(2).collect();
    let [first, middle @ .., last] = parts.as_slice() else { return template == uri };
    let rest = uri.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    rest.and_then(|rest| middle.iter().try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

impl Host {
    pub async fn resources(&self, caller: &Caller) -> Vec<ResourceDefinition> {
        self.listed(caller).await
    }

    pub async fn resource_templates(&self, caller: &Caller) -> Vec<ResourceTemplateDefinition> {
        self.listed(caller).await
    }

    pub async fn prompts(&self, caller: &Caller) -> Vec<PromptDefinition> {
        self.listed(caller).await
    }

    /// `{"contents": […]}`. [`ErrorKind::NotFound`] means that there is no such resource.
    pub async fn read_resource(&self, uri: &str, caller: &Caller) -> Result<Value, RpcError> {
        let catalogue = self.library(caller).await?;
        let (member, own) = catalogue.resource(uri).ok_or_else(|| missing("resource", uri))?;
        let params = ReadResource { uri: own.to_owned() };
        let mut result = ask(member, method::READ_RESOURCE, &params, caller).await?;
        let contents = result.get_mut("contents").and_then(Value::as_array_mut).into_iter().flatten();
        contents.filter(|content| content["uri"] == own).for_each(|content| content["uri"] = uri.into());
        Ok(result)
    }

    /// `{"messages": […]}`. [`ErrorKind::NotFound`] means that there is no such prompt.
    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        caller: &Caller,
    ) -> Result<Value, RpcError> {
        let catalogue = self.library(caller).await?;
        let (member, own) = catalogue.prompt(name).ok_or_else(|| missing("prompt", name))?;
        ask(member, method::GET_PROMPT, &GetPrompt { name: own.to_owned(), arguments }, caller).await
    }

    async fn listed<T: Listed>(&self, caller: &Caller) -> Vec<T> {
        self.library(caller).await.map(|catalogue| catalogue.offered()).unwrap_or_default()
    }

    async fn library(&self, caller: &Caller) -> Result<Arc<Catalogue>, RpcError> {
        let catalogue = self.seen_by(caller).0.ready_to_list(Need::Offer).await;
        catalogue.policies.check_agent(caller).map(|()| catalogue)
    }
}

fn missing(kind: &str, name: &str) -> RpcError {
    RpcError::new(ErrorKind::NotFound, format!("there is no {kind} `{name}`"))
}

async fn ask(
    member: &Member,
    method: &str,
    params: &(impl Serialize + Sync),
    caller: &Caller,
) -> Result<Value, RpcError> {
    parse_params(&member.plugin.ask(method, params, method, caller).await?)
}
