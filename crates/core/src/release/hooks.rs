//! Pre-delete hooks, run ahead of the rest of an uninstall.
//!
//! They must see the cluster whole, and Helm runs them only as it deletes everything at once. So
//! Helm uninstalls a stand-in release that has those hooks and nothing else. The real record then
//! names their event in a way that Helm ignores, so that they do not run twice.

use anyhow::Result;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Record, ReleaseId};
use crate::manifest::Object;

const PRE_DELETE: &str = "pre-delete";
/// A stored format: an uninstall that was cut short leaves it in the record.
const HAS_RUN: &str = "holdfast-ran-pre-delete";

impl Record {
    /// The stand-in's name and its only record; `None` if no pre-delete hook is still to run.
    pub fn stand_in_for_hooks(&self, release: &ReleaseId) -> Result<Option<(String, Object)>> {
        let mut hooks = self.hooks()?;
        hooks.retain(|hook| {
            hook["events"].as_array().is_some_and(|all| all.contains(&json!(PRE_DELETE)))
        });
        if hooks.is_empty() {
            return Ok(None);
        }
        hooks.iter_mut().for_each(|hook| hook["events"] = json!([PRE_DELETE]));
        let name = format!("holdfast-hooks-{}", &hex::encode(Sha256::digest(&release.name))[..10]);
        let mut fields = self.fields()?;
        let info = json!({"status": "deployed", "description": format!("The pre-delete hooks of {}", release.name)});
        for (key, value) in [
            ("name", json!(name)),
            ("version", json!(1)),
            ("manifest", json!("")),
            ("hooks", json!(hooks)),
            ("info", info),
        ] {
            fields.insert(key.to_owned(), to_raw_value(&value)?);
        }
        let mut object = self.with_fields(&fields)?;
        object.id.name = format!("sh.helm.release.v1.{name}.v1");
        let labels = json!({"owner": "helm", "name": name, "status": "deployed", "version": "1"});
        object.body["metadata"] =
            json!({"name": object.id.name, "namespace": object.id.namespace, "labels": labels});
        Ok(Some((name, object)))
    }

    /// `None` if that changes nothing.
    pub fn with_pre_delete_hooks_run(&self) -> Result<Option<Object>> {
        self.with_event_renamed(PRE_DELETE, HAS_RUN)
    }

    /// `None` if that changes nothing.
    pub fn with_pre_delete_hooks_unrun(&self) -> Result<Option<Object>> {
        self.with_event_renamed(HAS_RUN, PRE_DELETE)
    }

    fn with_event_renamed(&self, from: &str, to: &str) -> Result<Option<Object>> {
        let mut hooks = self.hooks()?;
        let events =
            hooks.iter_mut().filter_map(|hook| hook.get_mut("events")?.as_array_mut()).flatten();
        if events.filter(|event| **event == from).map(|event| *event = json!(to)).count() == 0 {
            return Ok(None);
        }
        let mut fields = self.fields()?;
        fields.insert("hooks".to_owned(), to_raw_value(&hooks)?);
        self.with_fields(&fields).map(Some)
    }

    fn hooks(&self) -> Result<Vec<Value>> {
        let hooks = self
            .fields()?
            .get("hooks")
            .map(|hooks| serde_json::from_str(hooks.get()))
            .transpose()?;
        Ok(hooks.flatten().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    fn record(events: &[&str]) -> Record {
        let release = json!({"name": "r", "manifest": "a: 1", "hooks": [{"events": events}, {"events": ["test"]}]});
        let data = json!({"release": BASE64_STANDARD.encode(release.to_string())});
        let object =
            Object::new(json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data}), "ns");
        Record::decode(object.unwrap()).unwrap()
    }

    #[test]
    fn stand_in_has_the_pre_delete_hooks_and_nothing_else() {
        let release = ReleaseId::new("ns", "r").unwrap();
        let (_, stand_in) =
            record(&["post-delete", "pre-delete"]).stand_in_for_hooks(&release).unwrap().unwrap();
        let stand_in = Record::decode(stand_in).unwrap();
        assert_eq!(stand_in.hooks().unwrap(), [json!({"events": ["pre-delete"]})]);
        assert_eq!(stand_in.manifest.text(), "");
    }

    /// Records may keep this form after a killed run, so every later release must read it.
    #[test]
    fn stored_form_is_fixed() {
        let stored = record(&["holdfast-ran-pre-delete", "post-delete"]);
        assert!(stored.stand_in_for_hooks(&ReleaseId::new("ns", "r").unwrap()).unwrap().is_none());
        let undone =
            Record::decode(stored.with_pre_delete_hooks_unrun().unwrap().unwrap()).unwrap();
        assert_eq!(
            undone.hooks().unwrap(),
            record(&["pre-delete", "post-delete"]).hooks().unwrap()
        );
    }
}
