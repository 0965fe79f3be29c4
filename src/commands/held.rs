//! The document that keeps each held object in its release, unchanged.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plan::Planner;
use crate::cluster::Catalog;
use crate::report::account::Account;
use holdfast_core::manifest::ObjectId;
use holdfast_core::retention::{Live, Stored, Verdict, rebuild};

pub struct Wanted<'a> {
    pub id: &'a ObjectId,
    pub stored: Option<&'a Stored>,
    pub live: Option<&'a Live>,
    pub verdict: Verdict,
}

/// Also enters in `account` what is held, and what is needed but cannot be brought back.
pub async fn documents(
    planner: &Planner<'_>,
    catalog: &Catalog,
    wanted: Vec<Wanted<'_>>,
    account: &mut Account,
) -> Result<BTreeMap<ObjectId, String>> {
    let unsure = wanted.iter().filter_map(|held| {
        let (live, stored) = (held.live?, held.served(catalog).map(|stored| &stored.entry));
        // An item of a list is written anew, so it is checked against what Helm made of it.
        let fits = stored.is_some_and(|e| e.is_alone() && rebuild::surely_fits(&e.object, live));
        (!fits).then(|| (held.id, stored.map(|entry| entry.object.api_version())))
    });
    let bodies = match planner.cluster.objects(catalog, unsure).await {
        Err(_) if planner.settings.hold_all && wanted.iter().all(|held| held.stored.is_some()) => {
            BTreeMap::new()
        }
        bodies => bodies?,
    };

    let mut documents = BTreeMap::new();
    for held in wanted {
        let stored = held.served(catalog).map(|stored| &stored.entry);
        let text = match (held.live.zip(bodies.get(held.id)), stored) {
            (Some((live, body)), Some(entry)) if rebuild::fits(&entry.whole()?, live, body) => {
                entry.held_text()?
            }
            (Some((_, body)), _) => rebuild::from_live(body.clone()).held_text()?,
            _ if held.live.is_none() && !held.is_worth_making(planner, catalog) => continue,
            (None, Some(entry)) => entry.held_text()?,
            (None, None) => {
                account.notes.push(format!(
                    "{} is needed, but it is gone and so is its API version",
                    held.id
                ));
                continue;
            }
        };
        documents.insert(held.id.clone(), text);
        account.held.push((held.id.clone(), held.verdict));
    }
    Ok(documents)
}

impl Wanted<'_> {
    /// Its stored document, if the server would still take that.
    fn served(&self, catalog: &Catalog) -> Option<&Stored> {
        self.stored.filter(|stored| match catalog.get(&self.id.kind) {
            Some(resource) if self.live.is_some() || catalog.complete => {
                resource.serves(stored.entry.object.api_version())
            }
            _ => !catalog.complete,
        })
    }

    /// For an object that was not seen: its document makes Helm create it if it really is gone.
    fn is_worth_making(&self, planner: &Planner, catalog: &Catalog) -> bool {
        match &self.verdict {
            // A Cluster that is being torn down must not get its control plane back.
            Verdict::Held { by } => {
                planner.settings.kinds.is_template(&self.id.kind)
                    || by.iter().any(|holder| !holder.terminating)
            }
            _ => !catalog.complete && self.stored.is_some_and(|stored| stored.tracked),
        }
    }
}
