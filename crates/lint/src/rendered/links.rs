//! The references that the linter checks: to templates, and to what a template's nodes are given.

use serde_json::Value;

use super::{Item, Rendering};
use holdfast_core::manifest::{GroupKind, pointer_segment};
use holdfast_core::refs::{KindPattern, Kinds, Origin, Reference, Role};

pub struct Link<'a> {
    pub holder: &'a Item,
    /// The holder's, among the items.
    pub index: usize,
    pub reference: &'a Reference,
    /// `None` if the render lacks it.
    pub target: Option<&'a Item>,
}

/// A Secret or ConfigMap from which a node gets a file.
pub struct NodeFile {
    pub source: Reference,
    /// `None` for all of it.
    pub key: Option<String>,
}

impl Link<'_> {
    /// It names a Secret or a ConfigMap, not a template.
    pub fn is_to_data(&self) -> bool {
        super::pod::is_data(&self.reference.target().kind)
    }

    /// They stand at the same field of holders of the same kind.
    pub fn is_like(&self, other: &Link) -> bool {
        self.holder.object.id.kind == other.holder.object.id.kind
            && self.reference.pointer() == other.reference.pointer()
    }
}

impl Item {
    /// It says how to make a node.
    pub fn shapes_nodes(&self) -> bool {
        matches!(self.role, Role::Template | Role::ControlPlane | Role::BootstrapConfig)
    }
}

impl Rendering {
    pub fn links(&self, kinds: &Kinds) -> Vec<Link<'_>> {
        let mut links = Vec::new();
        for (index, holder) in self.items.iter().enumerate().filter(|(_, item)| !item.is_secret()) {
            let files = holder.files.iter().map(|file| &file.source);
            let unstated = files.filter(|source| !holder.references.contains(source));
            for reference in holder.references.iter().chain(unstated) {
                let link = Link { holder, index, reference, target: None };
                if kinds.is_template(&reference.target().kind)
                    || (link.is_to_data() && holder.shapes_nodes())
                {
                    links.push(Link { target: self.named(reference), ..link });
                }
            }
        }
        links
    }

    pub fn named(&self, reference: &Reference) -> Option<&Item> {
        self.objects().find(|item| item.may_be(reference))
    }
}

/// The providers spell these differently, but all under `contentFrom`; RKE2 also has `resolvConf`.
pub(super) fn node_files(spec: &Value, namespace: &str) -> Vec<NodeFile> {
    let mut files = Vec::new();
    visit(spec, "/spec", namespace, &mut files);
    files
}

fn visit(value: &Value, pointer: &str, namespace: &str, files: &mut Vec<NodeFile>) {
    let mut keys = pointer.rsplit('/');
    let kind = match (keys.next(), keys.next()) {
        (Some("secret" | "secretRef" | "secretKeyRef"), Some("contentFrom")) => Some("Secret"),
        (Some("configMap" | "configMapRef" | "configMapKeyRef"), Some("contentFrom"))
        | (Some("resolvConf"), _) => Some("ConfigMap"),
        _ => None,
    };
    if let Some((kind, name)) = kind.zip(value["name"].as_str()) {
        let source = Reference {
            kind: KindPattern::exactly(&GroupKind::new("", kind)),
            namespace: value["namespace"].as_str().unwrap_or(namespace).to_owned(),
            name: name.to_owned(),
            origin: Origin::Field(format!("{pointer}/name")),
        };
        return files.push(NodeFile { source, key: value["key"].as_str().map(str::to_owned) });
    }
    let mut enter = |key: &str, inner: &Value| {
        if inner.is_object() || inner.is_array() {
            visit(inner, &format!("{pointer}/{}", pointer_segment(key)), namespace, files);
        }
    };
    match value {
        Value::Object(map) => map.iter().for_each(|(key, inner)| enter(key, inner)),
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, item)| enter(&format!("{at}"), item))
        }
        _ => {}
    }
}
