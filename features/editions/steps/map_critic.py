"""Step 9: the critic reads the map and its analysis. A weak map is still better than none, so it stops nothing."""

from watchline.features.editions import briefs, gates
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Work
from watchline.features.editions.revision import replaced, replacements
from watchline.features.editions.wardley.analysis import gaps, standing_part
from watchline.system.files import replace_file
from watchline.system.typed_files import read_text


def step(context: EditionContext) -> Work:
    is_outdated = gates.is_outdated(context, "map-critic", context.edition.verdict("map-critic"))
    if context.edition.prep and context.work.branch != "restructure" and not is_outdated:
        return Work()
    if not context.edition.prep and not context.edition.shortlist:
        return Work()  # Step 10b will stop this edition, so nobody is asked or paid to review it.
    gate, landscape, path = gates.named("map-critic"), context.landscape, context.map_file.with_suffix(".md")
    first = text = read_text(path) if path.exists() else ""
    # The rounds are answered from the log on a second try, since the file is written only after the last.
    for number in range(1, gate.rounds + 1):
        shown, background = standing_part(text), {"map": briefs.map_text(landscape)}
        found = [problem for _, problem in gaps(landscape, text)]
        verdict = gates.weigh(context, gate, shown, background, found).model_copy(update={"round": number})
        if verdict.verdict != gate.fails or not context.judge:
            break
        revised = (
            replaced(text, replacements(context, shown, verdict.findings, background)) if number < gate.rounds else text
        )
        if revised == text:
            verdict = gates.exhausted(verdict)
            break
        text = revised
    if text != first:
        if path.exists() and read_text(path) != first:
            context.again("the editor changed the analysis")
        replace_file(path.resolve(), text.encode())
    if verdict.digest and not text.strip():
        verdict = verdict.model_copy(update={"lacked": f"the map's analysis, {path.name}"})
    elif verdict.digest and shown != text:
        note = "; ".join(filter(None, (verdict.note, "the notes of earlier weeks were left out")))
        verdict = verdict.model_copy(update={"note": note})
    return Work(verdicts={gate.name: verdict})
