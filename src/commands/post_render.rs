//! The post-renderer: a render in; the same render and the held documents out.

use std::path::Path;

use anyhow::Result;

use super::Settings;
use super::caller::Caller;
use super::plan::{Planner, Proposed};
use crate::cluster::Connection;
use crate::helm::Verb;
use crate::report::account::Account;
use holdfast_core::manifest::{Manifest, Source, edit};
use holdfast_core::retention::ReleaseId;
use holdfast_core::retention::changes::Changes;
use holdfast_core::retention::hash_names::Renames;

pub struct Request<'a> {
    pub render: Source,
    pub release: Option<&'a str>,
    pub connection: &'a Connection,
    pub live: Option<&'a Path>,
    pub settings: &'a Settings,
    pub describe_changes: bool,
}

pub struct Output {
    pub render: Source,
    /// Documents to append.
    pub held: String,
    pub account: Account,
}

pub async fn run(request: Request<'_>) -> Result<Output> {
    let Request { render, settings, .. } = &request;
    let kinds = &settings.kinds;
    let caller = Caller::identify(&request);
    // Broken input is reported first: nothing else can be put right until it is.
    let namespace = caller.as_ref().map_or("", |caller| &caller.target.namespace);
    let next = Proposed::new(Manifest::read(render, namespace)?, kinds)?;
    let caller = caller?;
    let first_install = |next: &Proposed| {
        let changes =
            request.describe_changes.then(|| Changes::between(None, next.charted(), kinds));
        Output {
            render: render.clone(),
            held: String::new(),
            account: Account { changes, ..Account::default() },
        }
    };

    let offline = request.live.is_none() && !caller.target.is_configured();
    let name = match (caller.verb(), &caller.name) {
        (Some(Verb::Install), _) | (_, None) => return Ok(first_install(&next)),
        (Some(Verb::Template), _) if offline => return Ok(first_install(&next)),
        (_, Some(name)) => name,
    };
    let release = ReleaseId::new(&caller.target.namespace, name)?;
    let cluster = caller.target.open(request.live, kinds, settings.request_timeout).await?;
    let kubectl_flags = caller.target.kubectl_flags();
    let planner = Planner {
        cluster: &cluster,
        release: &release,
        settings,
        operation: "upgrade",
        kubectl_flags,
    };
    let Some(past) = caller.read_past(&planner, &next, &request).await? else {
        let mut output = first_install(&next);
        if request.live.is_some() {
            let note = format!(
                "the snapshot has nothing of release {release}, so this counts as a first install"
            );
            output.account.notes.push(note);
        }
        return Ok(output);
    };

    let stored = past.records();
    let renames = match stored.filter(|_| settings.hash_names) {
        Some(stored) => Renames::plan(&next.holders, stored, kinds)?,
        None => Renames::default(),
    };
    let (render, next) = if renames.is_empty() {
        (render.clone(), next)
    } else {
        let edits = next.holders.iter().map(|entry| (entry, renames.edits(&entry.object, kinds)));
        let render = edit::apply(render, edits)?;
        let next = Proposed::new(Manifest::read(&render, &release.namespace)?, kinds)?;
        (render, next)
    };
    caller.check_cleanup_on_fail(&past, &next, settings)?;

    let mut plan = planner.plan(&past, &next).await?;
    if let Some(stored) = stored {
        let is_ours =
            |id| stored.get(id).is_some() || next.charted().any(|object| object.id == *id);
        renames.check_outside_pools(stored, plan.live.iter(), is_ours, kinds)?;
    } else if settings.hash_names {
        plan.account
            .notes
            .push("--hash-names renames nothing without the release's records".to_owned());
    }
    plan.account.renamed = renames.iter().map(|(old, new)| (old.clone(), new.name)).collect();
    plan.account.changes =
        request.describe_changes.then(|| Changes::between(stored, next.charted(), kinds));
    Ok(Output { render, held: plan.documents.into_values().collect(), account: plan.account })
}
