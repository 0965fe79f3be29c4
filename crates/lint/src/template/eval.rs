//! Runs a template without values: every branch once, and each helper where it is included.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::collections;
use super::defaults::Defaults;
use super::output::{Branch, Content, Guard, Guards, Output, Piece};
use super::syntax::{BranchNode, CommandNode, Expr, ListNode, Node, Number, PipeNode};
use super::uses::Collection;
use super::value::{Depth, Form, FromLookup, Value, View};
use super::{Facts, Helper, Loop, Parsed};
use crate::chart::{FileId, Place, Unit};
use crate::values::{Step, ValuesPath};

const MAX_INCLUDE_DEPTH: usize = 20;

/// The run of one template file.
pub struct Run<'a, 'p> {
    pub parsed: &'a Parsed<'p>,
    pub unit: &'a Unit,
    pub facts: &'a mut Facts,
    /// What `set` has put into `$` (under `None`) or into the values.
    pub overrides: HashMap<(Option<ValuesPath>, Step), Value>,
    /// The open blocks, those of the callers included.
    pub guards: Vec<Rc<Guard>>,
    pub helpers: Vec<Arc<str>>,
    pub depth: usize,
    /// How many calls of `fail` and `required` it has passed.
    pub stops: usize,
}

/// One template or helper being run.
pub struct Frame {
    file: FileId,
    dot: Value,
    variables: Vec<Variable>,
    pub guards: Guards,
    pieces: Vec<Piece>,
    loops: Vec<Loop>,
    assignments: usize,
}

struct Variable {
    name: Arc<str>,
    value: Value,
    /// How many of the frame's blocks were open where it was declared.
    depth: usize,
}

impl Frame {
    pub fn place(&self, offset: usize) -> Place {
        Place { file: self.file, offset }
    }

    fn write(&mut self, offset: usize, content: Content) {
        self.pieces.push(Piece { place: self.place(offset), content, guards: self.guards.clone() });
    }

    fn declare(&mut self, name: &str, value: Value) {
        self.variables.push(Variable { name: name.into(), value, depth: self.guards.len() });
    }

    pub fn is_in_loop(&self) -> bool {
        self.guards.iter().any(|guard| guard.is_loop_over_values())
    }

    /// Inside a block the variable may also keep what it had.
    pub fn assign(&mut self, name: &str, mut value: Value) {
        self.assignments += 1;
        let Some(variable) = self.variables.iter_mut().rfind(|variable| *variable.name == *name)
        else {
            return;
        };
        let guards = self.guards.get(variable.depth..).unwrap_or_default();
        for guard in guards.iter().filter(|guard| guard.branch != Branch::Loop) {
            guard.subject.collect_reads(Depth::Surface, &mut value.reads);
        }
        value.lookup = value.lookup.or_else(|| steering(guards));
        if guards.iter().any(|guard| guard.is_loop_over_values()) {
            let is_new = |form: &Form| {
                !variable.value.has(form) && !matches!(form, Form::Values(_, View::Fallback))
            };
            let new: Vec<_> = value.forms.iter().filter(|form| is_new(form)).cloned().collect();
            // The defaults that the loop itself runs over stay defaults.
            let is_looped = |form: &Form| guards.iter().any(|guard| guard.subject.has(form));
            new.iter().filter(|form| !is_looped(form)).for_each(|form| value.mark_per_item(form));
        }
        match guards {
            [] => variable.value = value,
            _ => variable.value.join(&value),
        }
    }
}

/// The lookups that decide whether these blocks run.
fn steering(guards: &[Rc<Guard>]) -> Option<FromLookup> {
    let lookup =
        guards.iter().fold(None, |all, guard| FromLookup::both(all, guard.subject.lookup.as_ref()));
    lookup.map(|lookup| FromLookup { offline: None, ..lookup })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    If,
    With,
    Range,
}

impl Run<'_, '_> {
    pub fn body(&mut self, file: FileId, body: &ListNode, dot: Value) -> Vec<Piece> {
        let mut frame = Frame {
            file,
            dot: dot.clone(),
            variables: Vec::new(),
            guards: Rc::new([]),
            pieces: Vec::new(),
            loops: Vec::new(),
            assignments: 0,
        };
        frame.declare("$", dot);
        if self.depth < MAX_INCLUDE_DEPTH {
            self.depth += 1;
            self.list(&mut frame, body);
            self.depth -= 1;
        }
        for mut found in frame.loops {
            let stands_in = |piece: &Piece| {
                piece.guards.iter().any(|guard| guard.is_for_empty(&found.collection))
                    && piece.has_content()
            };
            if frame.pieces.iter().any(stands_in) {
                found.defaults.extend(Defaults::unknown());
            }
            self.facts.loops.insert(found);
        }
        frame.pieces
    }

    pub fn include(&mut self, name: &Arc<str>, dot: Value) -> Value {
        let define = self.parsed.defines.get(&**name).filter(|_| !self.helpers.contains(name));
        let Some((file, define)) = define else {
            return Value::derived(Form::Other, &[dot], Depth::Contents);
        };
        self.helpers.push(name.clone());
        let pieces = self.body(*file, &define.body, dot.clone());
        self.helpers.pop();
        let returned = collections::returned(&pieces);
        let given =
            if returned.is_empty() { Default::default() } else { dot.all_reads(Depth::Contents) };
        let place = Place { file: *file, offset: define.pos.offset };
        let helper = self.facts.helpers.entry(name.clone()).or_insert_with(|| Helper::new(place));

        helper.is_included |= self.depth > 0;
        helper.is_answer = collections::is_answer(&pieces);
        for mut one in returned.iter().cloned() {
            // A helper that serves whatever it is handed is not this collection's own.
            one.is_all &= !given.iter().any(|(path, _)| *path == one.collection);
            if !helper.returned.contains(&one) {
                helper.returned.push(one);
            }
        }
        output(Output::new(Some(name.clone()), pieces, returned))
    }

    fn list(&mut self, frame: &mut Frame, list: &ListNode) {
        for node in &list.nodes {
            if !self.facts.spend() {
                return;
            }
            match node {
                Node::Text(text) => {
                    // The position is that of the text before `-}}` trimmed it.
                    let source = self
                        .parsed
                        .chart
                        .file(frame.file)
                        .text()
                        .get(text.pos.offset..)
                        .unwrap_or_default();
                    let trimmed = if source.starts_with(&*text.text) {
                        0
                    } else {
                        source.len() - source.trim_start().len()
                    };
                    frame.write(text.pos.offset + trimmed, Content::Text(text.text.clone()));
                }
                Node::Action(action) => {
                    let value = self.pipeline(frame, &action.pipe);
                    match action.pipe.decl.first() {
                        Some(name) if action.pipe.is_assign => frame.assign(name, value),
                        Some(name) => frame.declare(name, value),
                        None => frame.write(action.pos.offset, Content::Action(value)),
                    }
                }
                Node::Template(call) => {
                    let dot = call.pipe.as_ref().map(|pipe| self.pipeline(frame, pipe));
                    let value = self.include(&call.name.as_str().into(), dot.unwrap_or_default());
                    frame.write(call.pos.offset, Content::Action(value));
                }
                Node::If(node) => self.block(frame, node, Block::If),
                Node::With(node) => self.block(frame, node, Block::With),
                Node::Range(node) => self.block(frame, node, Block::Range),
                Node::List(list) => self.list(frame, list),
                Node::Define(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
    }

    fn block(&mut self, frame: &mut Frame, node: &BranchNode, block: Block) {
        let subject = self.pipeline(frame, &node.pipe);
        let (outer_dot, declared) = (frame.dot.clone(), frame.variables.len());
        let mut inner = subject.clone();
        if block == Block::Range {
            let collection =
                if node.pipe.decl.len() == 2 { Collection::Map } else { Collection::List };
            self.facts.uses.note_collection(&subject, collection);
            inner = self.field(&subject, &Step::Each);
        }
        if let [key, _] = node.pipe.decl.as_slice() {
            let mut keys = subject.formless();
            subject.paths().for_each(|(path, _)| keys.add(Form::Key(path.clone())));
            keys.add(Form::Other);
            frame.declare(key, keys);
        }
        if let Some(name) = node.pipe.decl.last() {
            frame.declare(name, inner.clone());
        }
        if block != Block::If {
            frame.dot = inner;
        }
        let branch = if block == Block::Range { Branch::Loop } else { Branch::Then };
        let (written, assignments, stops) = (frame.pieces.len(), frame.assignments, self.stops);
        self.branch(frame, &node.body, Guard { subject: subject.clone(), branch });
        if block == Block::Range {
            let is_check = self.stops > stops
                && frame.assignments == assignments
                && !frame.pieces[written..].iter().any(Piece::has_content);
            self.note_loop(frame, node.pos.offset, &subject, is_check);
        }
        frame.dot = outer_dot;
        if let Some(body) = &node.else_body {
            self.branch(frame, body, Guard { subject, branch: Branch::Else });
        }
        frame.variables.truncate(declared);
    }

    fn branch(&mut self, frame: &mut Frame, body: &ListNode, guard: Guard) {
        let (guard, outer, declared) =
            (Rc::new(guard), frame.guards.clone(), frame.variables.len());
        frame.guards = outer.iter().cloned().chain([guard.clone()]).collect();
        self.guards.push(guard);
        self.list(frame, body);
        self.guards.pop();
        frame.guards = outer;
        frame.variables.truncate(declared);
    }

    fn note_loop(&self, frame: &mut Frame, offset: usize, subject: &Value, is_check: bool) {
        let through = subject.forms.iter().filter_map(|form| match form {
            Form::Through(helper) => Some(helper.clone()),
            _ => None,
        });
        let through: Vec<_> = through.collect();
        for (path, view) in subject.paths().filter(|(path, _)| !path.is_root()) {
            if view != View::Fallback && (view != View::Rebuilt || !through.is_empty()) {
                frame.loops.push(Loop {
                    place: frame.place(offset),
                    collection: path.clone(),
                    through: through.clone(),
                    within: self.helpers.clone(),
                    defaults: Defaults::of(subject, path),
                    is_check,
                });
            }
        }
    }

    fn pipeline(&mut self, frame: &mut Frame, pipe: &PipeNode) -> Value {
        let last = pipe
            .commands
            .iter()
            .fold(None, |piped, command| Some(self.command(frame, command, piped)));
        last.unwrap_or_default()
    }

    fn command(&mut self, frame: &mut Frame, command: &CommandNode, piped: Option<Value>) -> Value {
        let Some((head, operands)) = command.args.split_first().filter(|_| self.facts.spend())
        else {
            return Value::default();
        };
        let mut args: Vec<_> =
            operands.iter().map(|operand| self.operand(frame, operand)).collect();
        args.extend(piped);
        if let Expr::Identifier(pos, name) = head {
            return self.function(frame, name, pos.offset, operands, args);
        }
        let receiver = self.operand(frame, head);
        match (receiver.forms.as_slice(), args.first().and_then(Value::literal)) {
            ([Form::Files], Some(path)) => {
                let file = self.parsed.chart.find(&format!("{}{path}", self.unit.folder));
                file.map_or(Form::Other, Form::File).into()
            }
            _ if args.is_empty() => receiver,
            _ => Value::derived(Form::Other, &args, Depth::Contents),
        }
    }

    fn operand(&mut self, frame: &mut Frame, operand: &Expr) -> Value {
        let (base, fields) = match operand {
            Expr::Dot(_) => return frame.dot.clone(),
            Expr::String(_, text) => return Form::Text(text.clone()).into(),
            Expr::Number(_, Number::Int(number)) => return Form::Number(*number).into(),
            Expr::Number(..) => return Form::Other.into(),
            Expr::Bool(..) => return Form::Bool.into(),
            Expr::Nil(_) => return Value::default(),
            Expr::Pipe(_, pipe) => return self.pipeline(frame, pipe),
            Expr::Identifier(pos, name) => {
                return self.function(frame, name, pos.offset, &[], Vec::new());
            }
            Expr::Field(_, fields) => (frame.dot.clone(), fields),
            Expr::Chain(_, base, fields) => (self.operand(frame, base), fields),
            Expr::Variable(_, name, fields) => {
                let variable = frame.variables.iter().rfind(|variable| *variable.name == **name);
                (variable.map(|variable| variable.value.clone()).unwrap_or_default(), fields)
            }
        };
        if let [.., release, revision] = fields.as_slice()
            && (release.as_str(), revision.as_str()) == ("Release", "Revision")
        {
            self.facts.sites.revisions.insert(frame.place(operand.pos().offset));
        }
        if base.lookup.is_some() {
            self.facts.sites.note_use_of_lookup(frame.place(operand.pos().offset));
        }
        fields.iter().fold(base, |value, field| self.field(&value, &Step::key(field)))
    }

    pub fn field(&mut self, value: &Value, step: &Step) -> Value {
        let mut field = value.formless();
        for form in &value.forms {
            let owner = match form {
                Form::Values(path, _) => Some(path.clone()),
                _ => None,
            };
            if matches!(form, Form::Context | Form::Values(..))
                && !self.overrides.is_empty()
                && let Some(set) = self.overrides.get(&(owner, step.clone()))
            {
                field.join(set);
                continue;
            }
            match (form, step) {
                (Form::Context, Step::Key(key)) => field.add(match &**key {
                    "Values" => Form::Values(self.unit.scope.clone(), View::Whole),
                    "Files" => Form::Files,
                    _ => Form::Other,
                }),
                (Form::Files, _) => field.add(Form::Files),
                (Form::Values(path, View::Keys | View::Count), _) => {
                    field.add(Form::Key(path.clone()))
                }
                (Form::Values(path, view), _) => {
                    let path = match step {
                        Step::Key(key) if &**key == "global" && *path == self.unit.scope => {
                            &ValuesPath::default()
                        }
                        Step::Key(key) if &**key == "AsMap" => {
                            field.add(form.clone());
                            continue;
                        }
                        _ => path,
                    };
                    let view = if *view == View::Fallback { View::Fallback } else { View::Whole };
                    field.add(Form::Values(path.join(step.clone()), view));
                }
                (Form::Dict(fields), _) => {
                    let fields = fields.borrow();
                    let hits = fields
                        .iter()
                        .filter(|(key, _)| *key == step || [*key, step].contains(&&Step::Each));
                    hits.for_each(|(_, hit)| field.join(hit));
                }
                (Form::List(items), Step::Index(index)) => {
                    items.get(*index).into_iter().for_each(|item| field.join(item))
                }
                (Form::List(items), _) => items.iter().for_each(|item| field.join(item)),
                (Form::Found(call, path), _) => {
                    let path = path.join(step.clone());
                    let is_tested = self.guards.iter().any(|guard| guard.subject.lookup.is_some());
                    self.facts.sites.note_field(*call, &path, is_tested);
                    field.add(Form::Found(*call, path));
                }
                (Form::Through(_), Step::Key(_)) => field.add(form.clone()),
                (Form::Through(_), _) => {}
                _ => field.add(Form::Other),
            }
        }
        field
    }
}

/// The text that a helper or `tpl` gives.
pub fn output(output: Output) -> Value {
    let lookup = output.pieces.iter().fold(None, |all, piece| {
        let own = piece.value().and_then(|value| value.lookup.clone());
        FromLookup::both(all, own.or_else(|| steering(&piece.guards)).as_ref())
    });
    Value { lookup, ..Form::Output(Rc::new(output)).into() }
}
