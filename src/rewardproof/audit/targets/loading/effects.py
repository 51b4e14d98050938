"""What running a top-level statement would do, judged from its syntax."""

import ast
import re
from collections.abc import Iterator, Mapping

Function = ast.FunctionDef | ast.AsyncFunctionDef

STARTS_A_RUN = re.compile(
    r"(?:^|\.)(?:_?train(?:_(?:model|loop|grpo|ppo))?|\w*(?:Trainer|_training)|finetune|learn|launch|serve\w*|main"
    r"|run_(?:ppo|grpo|webserver)|urlretrieve|push_to_hub|save_pretrained\w*|\w*login|get_ipython|input)$"
    r"|^(?:os\.(?:system|exec\w+)|(?:ray|wandb|swanlab|weave)\.init|uvicorn\.run|\w*(?:trainer|model)\.(?:fit|run))$"
)
"""Calls that are never made."""
LOADS_DATA = re.compile(
    r"(?:^|\.)(?:from_pretrained|get_peft_model|(?:get|load)_(?:model|tokenizer|dataset)\w*|load_from_disk"
    r"|\w*download|pipeline|LLM|SentenceTransformer|CrossEncoder)$|^(?:torch|torch\.hub|spacy|evaluate)\.load$"
)
"""Calls that load a model or a dataset."""
_SETS_UP = re.compile(
    r"(?:^|[._])(?:seed|set\w*|\w*config\w*|register\w*|add\w*|append|extend|insert|update\w*|patch\w*|apply|install"
    r"|signal|\w*filter\w*|shuffle|heapify|makedirs|mkdir|putenv|load_dotenv)(?:$|_)",
    re.IGNORECASE,
)
_CHANGES = re.compile(r"append|extend|insert|update|add|setdefault|pop|remove|discard|clear|sort|reverse|register\w*")


def run_now(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that are evaluated when this one is, so not the bodies of functions."""
    yield node
    if isinstance(node, Function):
        children: list[ast.AST] = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
    else:
        children = [] if isinstance(node, ast.Lambda) else list(ast.iter_child_nodes(node))
    for child in children:
        yield from run_now(child)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for `a.b[0].c()`. It begins with a dot if the expression does not begin with a name."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=owner, attr=name):
            return f"{dotted(owner)}.{name}"
        case ast.Subscript(value=inner) | ast.Call(func=inner) | ast.Await(value=inner):
            return dotted(inner)
    return ""


def root(node: ast.AST) -> str:
    return dotted(node).partition(".")[0]


def is_setup(call: ast.Call) -> bool:
    """Whether the name says that it changes a setting or what it is given, as `random.seed` and `setattr` do."""
    return bool(_SETS_UP.search(dotted(call.func).rpartition(".")[2]))


class Effects:
    """Follows a statement into those `functions` of its own file that it calls."""

    def __init__(self, statement: ast.AST, functions: Mapping[str, Function], modules: set[str]) -> None:
        self.calls: set[str] = set()
        self.changes: set[str] = set()
        """The globals whose values it may change in place."""
        self.assigns: set[str] = set()
        """The globals that the functions which it calls assign."""
        self._functions, self._modules = functions, modules
        self._changed_by: dict[str, set[str]] = {}
        self.changes = self._follow(list(run_now(statement)), is_top=True)

    def call_matching(self, pattern: re.Pattern[str]) -> str | None:
        return min(filter(pattern.search, self.calls), default=None)

    def _follow(self, nodes: list[ast.AST], is_top: bool) -> set[str]:
        changed = set()
        for node in nodes:
            match node:
                case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                    changed.add(root(node))
                case ast.Expr(value=ast.Call() as call):
                    changed |= self._changed_by_statement(call, is_top)
                case ast.Call():
                    changed |= self._called(node.func, [*node.args, *(each.value for each in node.keywords)])
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    for decorator in node.decorator_list:
                        changed |= self._called(decorator, [])
                        if root(decorator) not in self._modules and "." in dotted(decorator):
                            changed.add(root(decorator))  # as in `@registry.add("name")`
        return changed - {""}

    def _changed_by_statement(self, call: ast.Call, is_top: bool) -> set[str]:
        """A call whose result is dropped is made for its effect."""
        changed = {root(argument) for argument in call.args} if is_setup(call) else set()
        if isinstance(call.func, ast.Attribute) and (is_setup(call) or (is_top and root(call) not in self._modules)):
            changed.add(root(call))
        return changed

    def _called(self, callee: ast.AST, arguments: list[ast.expr]) -> set[str]:
        self.calls.add(name := dotted(callee))
        if "." in name and _CHANGES.fullmatch(name.rpartition(".")[2]):
            return {root(callee)} - self._modules
        if (function := self._functions.get(name)) is None:
            return set()
        parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        if name not in self._changed_by:
            self._changed_by[name] = set()
            nodes = [node for statement in function.body for node in ast.walk(statement)]
            declared = {each for node in nodes if isinstance(node, ast.Global) for each in node.names}
            stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
            self.assigns |= declared & stored
            self._changed_by[name] = self._follow(nodes, is_top=False) - (stored - declared)
        changed = self._changed_by[name]
        return changed - parameters | (set(map(root, arguments)) if changed & parameters else set())
