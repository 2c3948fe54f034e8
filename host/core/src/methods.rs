//! Plugins' methods and programs. On a clash of names, the first installed plugin's is the one that runs.

use openclaw_protocol::messages::{CallMethod, Named, ProgramOutput, Registrations, RunProgram, method};
use openclaw_protocol::{ErrorKind, Json, RpcError, parse_params};
use serde::Serialize;

use crate::catalogue::Member;
use crate::readiness::Need;
use crate::{Caller, Host};

impl Host {
    pub async fn call_method(&self, call: &CallMethod) -> Result<Json, RpcError> {
        self.ask_owner("method", &call.name, |all| &all.methods, method::CALL_METHOD, call).await
    }

    /// [`ErrorKind::NotFound`] means that no plugin has it.
    pub async fn run_program(&self, run: &RunProgram) -> Result<ProgramOutput, RpcError> {
        parse_params(
            &self.ask_owner("program", &run.name, |all| &all.programs, method::RUN_PROGRAM, run).await?,
        )
    }

    async fn ask_owner(
        &self,
        noun: &str,
        name: &str,
        list: fn(&Registrations) -> &[Named],
        method: &'static str,
        params: &(impl Serialize + Sync),
    ) -> Result<Json, RpcError> {
        let catalogue = self.0.ready_to_list(Need::Offer).await;
        let has_it = |member: &&Member| list(&member.offer.registrations).iter().any(|it| it.name == name);
        let owner = catalogue.members.iter().find(has_it).ok_or_else(|| {
            RpcError::new(ErrorKind::NotFound, format!("no enabled plugin has the {noun} `{name}`"))
                .with_hint("`openclaw plugins inspect ID` shows what a plugin has")
        })?;
        owner.plugin.ask(method, params, name, &Caller::default()).await
    }
}
