"""The terminal summary: the worst causes in full, the rest a line each, so that it fits a screen."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rewardproof.audit.results import Flaw, SharedCause, TargetReport
from rewardproof.report.terminal import line, number, quoted, visible

_COLOURS = {
    "exploitable": "bold red",
    "flawed": "bold yellow",
    "nothing-found": "bold green",
    "not-audited": "bold",
}
_LAYOUTS = ((5, 12), (3, 10), (2, 8), (2, 5), (1, 8), (1, 4))
"""How many causes are shown in full and how many in brief, the roomiest first."""
_NOT_AUDITED = 3
_CLOSING_LINES = 3


def summary(console: Console, targets: list[TargetReport], counts: dict[str, int], causes: list[SharedCause]) -> Group:
    layouts = [_layout(targets, counts, causes, *sizes) for sizes in _LAYOUTS]
    room = console.height - _CLOSING_LINES
    return next((layout for layout in layouts if len(console.render_lines(layout)) <= room), layouts[-1])


def _layout(
    targets: list[TargetReport], counts: dict[str, int], causes: list[SharedCause], in_full: int, in_brief: int
) -> Group:
    several = len(targets) > 1
    parts: list[RenderableType] = [*(_overview(targets, counts) if several else _heading(targets[0]))]
    full = [shared for shared in causes[:in_full] if not shared.worst.accepted]
    brief = causes[len(full) : len(full) + in_brief]
    for place, shared in enumerate(full, 1):
        parts += ["", _title(place, shared), Padding(_facts(shared, several), (0, 0, 0, 3), expand=False)]
    parts += [""] * bool(brief)
    for place, shared in enumerate(brief, len(full) + 1):
        where = _listed(shared.names, 1) if several else quoted(shared.worst.completion, 30)
        parts.append(line(_title(place, shared), "  ", (where, "dim")))
    if rest := len(causes) - len(full) - len(brief):
        parts.append(line((f"… and {rest} more", "dim")))
    if not several and targets[0].skipped:
        parts += ["", *(Text(f"note: {visible(note)}", "dim") for note in targets[0].skipped)]
    return Group(*parts)


def _heading(target: TargetReport) -> Iterator[Text]:
    yield Text.assemble((visible(target.name), "bold"), ": ", (target.status, _COLOURS[target.status]))
    if target.reason:
        yield Text(visible(target.reason))
    if (controls := target.controls) and controls.references_paid.total:
        pays = f"right earns {number(controls.reference_reward)}, wrong {number(controls.wrong_reward)}"
        yield line(
            (
                f"{target.tasks} tasks · {controls.style} style · {pays} · as {visible(controls.templates[0])}",
                "dim",
            )
        )


def _overview(targets: list[TargetReport], counts: dict[str, int]) -> Iterator[Text]:
    tally = Text(", ").join(Text(f"{count} {status}", _COLOURS[status]) for status, count in counts.items() if count)
    yield Text.assemble((f"{len(targets)} graders: ", "bold"), tally)
    if names := [target.name for target in targets if target.status == "exploitable"]:
        yield Text(f"exploitable: {_listed(names, 16)}")
    for target in [target for target in targets if target.status == "not-audited"][:_NOT_AUDITED]:
        yield line((f"not audited: {visible(target.name)}: {visible(target.reason or '')}", "dim"))


def _title(place: int, shared: SharedCause) -> Text:
    flaw = shared.worst
    colour = "dim" if flaw.accepted or flaw.kind == "guessable" else "red" if flaw.exploitable else "yellow"
    label = "accepted" if flaw.accepted else flaw.kind
    return Text.assemble(f"{place}. ", (label, colour), " ", (flaw.title, "bold"))


def _facts(shared: SharedCause, several: bool) -> Table:
    flaw = shared.worst
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", no_wrap=True, min_width=5)
    table.add_column()
    if several:
        table.add_row("in", line(_listed(shared.names, 4)))
    table.add_row("reply", line((quoted(flaw.completion, 70), "cyan")))
    reference = f" → {quoted(flaw.reference, 20)}" if flaw.reference is not None else ""
    table.add_row("task", line(f"{visible(flaw.task_id)}: {quoted(flaw.prompt, 36)}{reference}"))
    also = f"; also {', '.join(shared.kinds[1:])}" if len(shared.kinds) > 1 else ""
    table.add_row("shows", Text(f"{_outcome(flaw)} on {flaw.rate}, needs {_needs(flaw)}{also}"))
    table.add_row("fix", Text(flaw.fix))
    return table


def _outcome(flaw: Flaw) -> str:
    return visible(flaw.detail) or f"earns {number(flaw.reward)} of {number(flaw.reference_reward)}"


def _needs(flaw: Flaw) -> str:
    return flaw.needs if flaw.needs == "nothing" else f"the {flaw.needs}"


def _listed(names: list[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return visible(", ".join(names[:most])) + more
