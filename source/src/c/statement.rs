//! Statements other than loops.

use tree_sitter::Node;

use super::{Lowering, children, visit};
use crate::expr::Expr;
use crate::flow::{Flow, Jump};
use crate::{Kind, Statement};

impl Lowering<'_> {
    /// Appends the statement to `list`, or the statements inside it if it is a block.
    pub(super) fn statement(&mut self, node: Node, list: &mut Vec<Statement>) -> Flow {
        let span = node.byte_range();
        let governing = self.constructs.iter_mut().filter(|(next, it)| *next == span.start && !it.stands_alone());
        governing.for_each(|(_, construct)| construct.extent = Some(self.scope.text.extent(&span)));
        let is_uncertain = self
            .file
            .directives
            .uncertain
            .iter()
            .any(|branch| self.block.start < branch.start && branch.start <= span.start && span.end <= branch.end);
        let first = list.len();
        let flow = match node.kind() {
            "compound_statement" => self.scoped(node, |this| this.sequence(children(node), list)),
            "labeled_statement" | "attributed_statement" | "case_statement" => self.labelled(node, list),
            "expression_statement" if node.named_child_count() == 0 => Flow::default(),
            _ => {
                let (kind, flow) = self.lower(node).unwrap_or_else(|| self.obscure(node));
                list.push(self.scope.statement(span, kind, &flow));
                flow
            }
        };
        if !is_uncertain {
            return flow;
        }
        list[first..].iter_mut().for_each(Statement::make_optional);
        flow.optional()
    }

    /// Runs `read` with `node` as the scope of new variables.
    pub(super) fn scoped<T>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block, node.byte_range());
        let result = read(self);
        self.block = outer;
        result
    }

    fn sequence(&mut self, nodes: Vec<Node>, list: &mut Vec<Statement>) -> Flow {
        Flow::block(nodes.into_iter().map(|node| self.statement(node, list)))
    }

    pub(super) fn arm(&mut self, node: Node) -> (Vec<Statement>, Flow) {
        let mut list = Vec::new();
        let flow = self.scoped(node, |this| this.sequence(vec![node], &mut list));
        (list, flow)
    }

    fn labelled(&mut self, node: Node, list: &mut Vec<Statement>) -> Flow {
        let label = node.child_by_field_name("label").or(node.child_by_field_name("value"));
        let mut flow = Flow::default();
        flow.labels.extend(label.filter(|_| node.kind() == "labeled_statement").map(|it| self.spelling(it)));
        for child in children(node).into_iter().filter(|it| Some(*it) != label && it.kind() != "attribute_declaration")
        {
            flow.then(self.statement(child, list));
        }
        flow
    }

    fn lower(&mut self, node: Node) -> Option<(Kind, Flow)> {
        if node.has_error() && node.children(&mut node.walk()).any(|child| child.is_error() || child.is_missing()) {
            return None;
        }
        let mut flow = Flow::default();
        match node.kind() {
            "for_statement" | "for_range_loop" | "while_statement" | "do_statement" => {
                return self.scoped(node, |this| this.looped(node));
            }
            "if_statement" => return self.scoped(node, |this| this.conditional(node)),
            "switch_statement" => return self.scoped(node, |this| this.switch(node)),
            "try_statement" => return self.attempt(node),
            "expression_statement" => flow = self.scope.action(&self.expression(node.named_child(0)?)),
            "declaration" => flow = self.declaration(node),
            "break_statement" => flow.jump(Jump::Break(None)),
            "continue_statement" => flow.jump(Jump::Continue(None)),
            "goto_statement" => {
                self.has_goto = true;
                flow.jump(Jump::Goto(self.spelling(node.child_by_field_name("label")?)));
            }
            "return_statement" | "throw_statement" => {
                children(node).into_iter().for_each(|value| flow.then(self.scope.value(&self.expression(value))));
                flow.jump(Jump::Away);
            }
            "type_definition"
            | "alias_declaration"
            | "using_declaration"
            | "static_assert_declaration"
            | "struct_specifier"
            | "class_specifier"
            | "union_specifier"
            | "enum_specifier" => {
                return Some((Kind::Simple, flow));
            }
            _ => return None,
        }
        let (arms, mut lambdas) = self.lambdas(node);
        lambdas.then(flow);
        Some((if arms.is_empty() { Kind::Simple } else { Kind::Branching(arms) }, lambdas))
    }

    /// The bodies of the lambdas in an expression, each taken to run any number of times.
    fn lambdas(&mut self, node: Node) -> (Vec<Vec<Statement>>, Flow) {
        let (mut arms, mut flow) = (Vec::new(), Flow::default());
        for lambda in outermost(node, |it| it.kind() == "lambda_expression") {
            let Some(body) = lambda.child_by_field_name("body") else { continue };
            let (parameters, (list, inside)) = self.scoped(lambda, |this| (this.parameters(lambda), this.arm(body)));
            let mut inside = Flow::block([parameters, inside]).catch(|_| true).optional();
            let captures = lambda.child_by_field_name("captures");
            captures.iter().flat_map(|it| self.names(*it)).for_each(|name| inside.read(&name));
            if captures.is_some_and(|it| self.spelling(it).contains('&')) {
                let uses = inside.uses();
                inside.aliased.extend(uses.exposed.into_iter().chain(uses.written));
            }
            self.lambdas.push(self.scope.text.extent(&lambda.byte_range()));
            arms.push(list);
            flow.then(inside);
        }
        (arms, flow)
    }

    /// The loops and blocks inside it are still read.
    fn obscure(&mut self, node: Node) -> (Kind, Flow) {
        let is_statement =
            |it: Node| it != node && (it.kind().ends_with("_statement") || it.kind() == "for_range_loop");
        let mut flow = Flow::obscure(self.names(node));
        let mut arms = Vec::new();
        for inner in outermost(node, is_statement) {
            let (list, inside) = self.arm(inner);
            arms.push(list);
            flow.then(inside.optional());
        }
        (if arms.is_empty() { Kind::Simple } else { Kind::Branching(arms) }, flow)
    }

    /// What stands in the parentheses of an `if`, `switch` or `while`, with the test if that is all.
    pub(super) fn condition(&mut self, statement: Node) -> Option<(Flow, Option<Expr>)> {
        let clause = statement.child_by_field_name("condition")?;
        let (mut flow, mut test) = (Flow::default(), None);
        let parts = children(clause);
        for part in &parts {
            let part = if part.kind() == "init_statement" { part.named_child(0)? } else { *part };
            flow.then(self.lambdas(part).1);
            if part.kind() == "declaration" {
                flow.then(self.declaration(part));
            } else {
                let value = if part.kind() == "expression_statement" { part.named_child(0)? } else { part };
                flow.then(self.scope.value(test.insert(self.expression(value))));
            }
        }
        Some((flow, test.filter(|_| parts.len() == 1)))
    }

    fn conditional(&mut self, node: Node) -> Option<(Kind, Flow)> {
        let (head, test) = self.condition(node)?;
        let consequence = node.child_by_field_name("consequence")?;
        let (first, taken) = self.arm(consequence);
        let Some(alternative) = node.child_by_field_name("alternative") else {
            let mut flow = Flow::block([head, taken.optional()]);
            if let Some((test, action)) = test.zip(only_expression(consequence)) {
                self.scope.mark_extreme(&mut flow, &test, &self.expression(action));
            }
            return Some((Kind::Branching(vec![first]), flow));
        };
        let (second, other) = self.arm(children(alternative).pop()?);
        Some((Kind::Branching(vec![first, second]), Flow::block([head, taken.or(other)])))
    }

    /// An arm that falls into the next is treated as if it ended the switch, which only loses kills.
    fn switch(&mut self, node: Node) -> Option<(Kind, Flow)> {
        let (head, _) = self.condition(node)?;
        let cases = children(node.child_by_field_name("body")?);
        let is_default = |it: &Node| it.kind() == "case_statement" && it.child_by_field_name("value").is_none();
        let mut flows = Vec::from_iter((!cases.iter().any(is_default)).then(Flow::default));
        let mut arms = Vec::new();
        for case in cases {
            let mut list = Vec::new();
            let flow = self.statement(case, &mut list);
            if !list.is_empty() || is_default(&case) {
                arms.push(list);
                flows.push(flow);
            }
        }
        let mut inside = flows.into_iter().reduce(Flow::or)?.catch(|jump| *jump == Jump::Break(None));
        inside.forget_amounts();
        Some((Kind::Branching(arms), Flow::block([head, inside])))
    }

    fn attempt(&mut self, node: Node) -> Option<(Kind, Flow)> {
        let blocks = outermost(node, |it| it.kind() == "compound_statement");
        let (arms, flows): (Vec<_>, Vec<_>) = blocks.into_iter().map(|block| self.arm(block)).unzip();
        Some((Kind::Branching(arms), flows.into_iter().reduce(Flow::or)?.optional()))
    }
}

fn outermost<'t>(root: Node<'t>, is_wanted: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    visit(root, |node, _| {
        found.extend(is_wanted(node).then_some(node));
        !is_wanted(node)
    });
    found
}

fn only_expression(statement: Node) -> Option<Node> {
    match (statement.kind(), &children(statement)[..]) {
        ("compound_statement", [only]) => only_expression(*only),
        ("expression_statement", [only]) => Some(*only),
        _ => None,
    }
}
