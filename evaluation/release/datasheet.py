"""A Human Evaluation Datasheet, numbered as in HEDS 3.0 (Belz and Thomson, arXiv:2412.07940), in our own words."""

from typing import Any

from evaluation.release import design
from evaluation.release.facts import Facts, document, plain
from evaluation.tables import fixed
from evaluation.tables.cells import counted

Entry = tuple[str, str, str | None]  # a number, a question, and its answer if the campaign knows it

OPEN = "**For the authors to fill in.**"
_RECRUITING = {
    "prolific": "Through Prolific.",
    "sona": "Through a SONA participant pool.",
    "connect": "Through CloudResearch Connect.",
    "invitation": "By personal invitation links.",
}
_SCORES = {"sensible": "sensibleness", "specific": "specificity"}


def datasheet(facts: Facts) -> str:
    declared = {question["name"]: question for question in facts.questions}
    better = declared.pop("better") if facts.kind == "pairwise" else None
    names = dict.fromkeys([*declared, *(name for name in _SCORES if name in facts.tally.questions)])
    criteria = {
        f"4. Quality criterion: {plain(name)}": _criterion(facts, name, declared.get(name))
        for name in (*names, *sorted(facts.tally.questions.difference(names)))
    }
    if better or facts.tally.comparisons:
        criteria["4. Quality criterion: the better of two"] = _preference(facts, better)
    sections = {
        "1. Paper and resources": _resources(),
        "2. The systems": _systems(facts),
        "3.1. The outputs": _outputs(facts),
        "3.2. The evaluators": _evaluators(facts),
        "3.3. The design": _design(facts),
        **criteria,
        "5. Ethics": _ethics(),
    }
    is_mixed = facts.kind != "imported" and facts.tally.sources["import"]
    return document(
        f"# Human Evaluation Datasheet: {plain(facts.name)}",
        *facts.banner,
        "The numbers are those of HEDS 3.0 (Belz and Thomson, arXiv:2412.07940), whose form is at "
        "https://nlp-heds.github.io. Its questions are reworded, and sub-questions are taken together. Turnmark "
        "filled in the answers from the campaign's data and its rules as they last stood, so check them.",
        facts.contents,
        "Answers about procedure do not cover the imported labels." if is_mixed else "",
        *(
            block
            for title, entries in sections.items()
            for block in (
                f"## {title}",
                *(f"**{n}. {question}**\\\n{answer or OPEN}" for n, question, answer in entries),
            )
        ),
    )


def _here(facts: Facts, entries: list[Entry]) -> list[Entry]:
    """How people worked is known only of people who worked here."""
    if facts.simulated:
        return [(number, question, "Not answered, since labels are simulated.") for number, question, _ in entries]
    return [(number, question, None) for number, question, _ in entries] if facts.kind == "imported" else entries


def _resources() -> list[Entry]:
    return [
        ("1.1", "Which paper reports this, and which of its experiments is it?", None),
        ("1.2", "Where are the materials?", "In this dataset. README.md lists its files."),
        ("1.3", "Who completed this sheet, and who is the contact?", None),
    ]


def _systems(facts: Facts) -> list[Entry]:
    systems = [bot for bot in facts.bots if bot["kind"] != "recheck"]
    bots = "; ".join(plain(bot["name"] + (f" ({bot['model']})" if "model" in bot else "")) for bot in systems)
    task = " ".join([f"Dialogue turn generation. The systems: {bots or 'none'}.", *design.systems(facts)])
    page = f"{OPEN} The participants' page was in `{facts.rules['language']}`." if "language" in facts.rules else None
    return [
        ("2.1", "What do the systems take in?", "Text: a dialogue."),
        ("2.2", "What do they put out?", "Text: one turn of a dialogue."),
        ("2.3", "What is their task?", task),
        ("2.4", "In which languages is their input?", page),
        ("2.5", "In which languages is their output?", page),
    ]


def _outputs(facts: Facts) -> list[Entry]:
    amounts, results = [], facts.report["pairwise"]
    pairs = {bot["name"]: [f"in {counted(bot['pairs'], 'pair')}"] for bot in results["bots"]} if results else {}
    for bot in facts.report["bots"]:
        rated = [f"{count:,} on {plain(name)}" for name, count in bot["rated"].items() if count and ": " not in name]
        turns = [f"{counted(bot['turns'], 'turn')} on SSA"] if bot["turns"] or not pairs else []
        amounts.append(f"{plain(bot['name'])}: " + ", ".join([*turns, *rated, *pairs.get(bot["name"], [])]))
    chosen = f"How those were chosen: {OPEN}"
    if facts.is_second_opinion:
        source, chosen = "the other campaign's chats", "All that had ended, with a label that counted, were taken."
    else:
        source = "the authors' contexts or chats"
    rivals = f"Each was set beside about {facts.rules.get('opponents')} other systems', or all if there were fewer."
    selection = {
        "static": f"Replies from {source} were dealt in a shuffled order. {chosen}",
        "pairwise": f"Outputs from {source} were dealt in a shuffled order. {rivals} {chosen}",
        "interactive": "Participants wrote their own messages, and were asked about each reply after the greeting.",
    }
    judged = "; ".join(amounts or ["None"]) + "."
    return [
        ("3.1.1", "How many outputs of each system were judged?", " ".join([judged, *design.amount(facts)])),
        *_here(facts, [("3.1.2", "How were they chosen?", selection.get(facts.kind))]),
        ("3.1.3", "What statistical power does that give, and how was it computed?", None),
    ]


def _evaluators(facts: Facts) -> list[Entry]:
    report, rules = facts.report, facts.rules
    number = f"{report['raters']:,} with labels that count"
    number += ", and an unknown number whose names were not recorded." if report["unknown_raters"] else "."
    if facts.simulated:
        number += " Simulated raters are among them."
    pay = f" The stated pay for the whole task was {rules['pay']} {rules['currency']}." if rules.get("pay") else ""
    training = "They were given instructions, which are in instructions/."
    if "onboarding" in facts.checks:
        training += " A lesson came first, then a test with feedback and two attempts; its items are in checks/."
    return [
        ("3.2.1", "How many evaluators were there?", number),
        *_here(
            facts,
            [
                ("3.2.2", "Were they experts, paid, known to the authors, or authors themselves?", OPEN + pay),
                ("3.2.3", "How were they recruited?", _RECRUITING.get(rules.get("marketplace", ""))),
                ("3.2.4", "What training or practice did they get?", training),
                ("3.2.5", "What else is known about them?", None),
            ],
        ),
    ]


def _design(facts: Facts) -> list[Entry]:
    checks = {
        "onboarding": "Only people who passed the test went on to the work.",
        "gold": "Items with known answers were mixed in with the work; they are in checks/.",
    }
    quality = [checks[name] for name in facts.checks] or ["There was no test, and no item with a known answer."]
    left_out = facts.report["exclusions"]["raters"] if facts.report["exclusions"] else []
    rules = "; ".join(sorted({plain(row["rule"]) for row in left_out}))
    amount = counted(sum(row["labels"] for row in left_out), "label")
    quality.append(f"The scores leave out {amount}, by these rules: {rules}." if left_out else "No label is excluded.")
    view = {
        "interactive": "their own chat so far",
        "pairwise": "two replies to one context, or two chats, side by side in random order",
    }.get(facts.kind, "a conversation up to the reply to be judged")
    idle = f"The page set no time limit, but work idle for {facts.rules.get('hold_minutes', 0):g} minutes was freed."
    procedure: list[Entry] = [
        ("3.3.2", "How were answers collected?", "Online, on Turnmark's page for participants."),
        ("3.3.3", "How was quality assured?", " ".join(quality)),
        ("3.3.4", "What did evaluators see?", f"The questions, and {view}. The page did not name the bot."),
        ("3.3.5", "How free were they in when and how fast to work?", idle),
        ("3.3.6", "Could they ask questions or give feedback?", "They could leave a comment at the end."),
        ("3.3.7", "Where did they work?", None),
        ("3.3.8", "How did those conditions vary?", None),
    ]
    return [("3.3.1", "Was the experiment preregistered, and where?", None), *_here(facts, procedure)]


def _criterion(facts: Facts, name: str, question: dict[str, Any] | None) -> list[Entry]:
    is_ssa, report = name in _SCORES, facts.report
    is_scored = is_ssa or any(f"{target}: ".startswith(f"{name}: ") for target in report["questions"])
    values = _values(question) if question else ["yes", "no"] if is_ssa else None
    is_text = values == []
    size, listed = (str(len(values)), ", ".join(values)) if values else ("Not applicable.",) * 2
    asked = question or {}
    gate = f" It was asked only after a yes to {plain(asked['only_if'])}." if asked.get("only_if") else ""
    elicitation = {"text": "Qualitative feedback.", "choice": "Classification of the output."}
    how = f"Vote rule: {report['vote_rule']}. A bot's {_SCORES.get(name)} is the mean over its replies."
    how = " ".join([how, *design.votes(facts), *design.judge(facts)])
    how = how if is_ssa else "A mean, or a share for each option, for each bot." if is_scored else "They were not."
    significance = f"Differences between bots, with 95% intervals and p-values corrected by {report['correction']}."
    alpha = (report["agreement"].get(name) or {}).get("alpha") if is_ssa else None
    procedure: list[Entry] = [
        ("4.2.1", "Is a judgement objective or subjective?", "Subjective."),
        ("4.2.2", "Is it absolute, or relative to other systems?", "Absolute."),
        ("4.2.3", "Is it intrinsic or extrinsic?", "Intrinsic." if is_ssa else None),
        ("4.3.1", "What was it called for evaluators, and what is its standard name?", None),
        ("4.3.2", "How was it defined for them?", plain(asked["hint"]) if asked.get("hint") else None),
        ("4.3.3", "How many answers were possible?", size),
        ("4.3.4", "What were they?", listed),
        ("4.3.5", "How were they presented?", "Not applicable." if is_text else "As options, one to be chosen."),
        ("4.3.6", "With no scale, what was the task?", "To write an answer." if is_text else "Not applicable."),
        ("4.3.7", "What exactly was asked?", plain(asked.get("text", "")) + gate),
        (
            "4.3.8",
            "What form did the answer take?",
            elicitation.get(asked.get("type", ""), "Direct quality estimation."),
        ),
    ]
    if question is None:
        procedure = [(number, text, None) for number, text, _ in procedure]
    return [
        ("4.1.1", "Is it about correctness, goodness or a feature?", None),
        ("4.1.2", "Is it about form, content or both?", None),
        ("4.1.3", "What is an output judged against?", "Its input: the conversation so far." if is_ssa else None),
        *_here(facts, procedure),
        ("4.3.9", "How were answers turned into scores?", how if report["vote_rule"] or not is_ssa else None),
        ("4.3.10", "How were effect size and significance found?", significance if is_scored else "They were not."),
        (
            "4.3.11",
            "How far did evaluators agree?",
            None if alpha is None else f"Krippendorff's alpha: {fixed(alpha, 3)}.",
        ),
        ("4.3.12", "How far did each agree with themselves?", None),
    ]


def _preference(facts: Facts, question: dict[str, Any] | None) -> list[Entry]:
    known = {
        "4.3.9": "A win rate for each two bots, with a tie as half and each pair weighing the same; and Bradley-Terry "
        "scores.",
        "4.3.10": "Win rates against 50%, with 95% intervals and p-values corrected by Holm's method.",
    }
    if question and not facts.simulated:
        known |= {"4.2.2": "Relative.", "4.3.8": "Relative quality estimation."}
    return [(number, text, known.get(number, answer)) for number, text, answer in _criterion(facts, "better", question)]


def _values(question: dict[str, Any]) -> list[str]:
    if question["type"] == "scale":
        ends = {question["min"]: question.get("low"), question["max"]: question.get("high")}
        steps = range(question["min"], question["max"] + 1)
        return [f"{step} ({plain(ends[step])})" if ends.get(step) else str(step) for step in steps]
    return ["yes", "no"] if question["type"] == "yes_no" else [plain(option) for option in question.get("options", [])]


def _ethics() -> list[Entry]:
    masking = "In this dataset raters have pseudonyms, and the email addresses, phone numbers and ids found are masked."
    return [
        ("5.1", "Which ethics committee approved the study?", None),
        ("5.2", "Do the outputs or answers hold personal data, as the GDPR defines it?", f"{OPEN} {masking}"),
        ("5.3", "Do they hold any of its special categories of data?", None),
        ("5.4", "Was an impact assessment made?", None),
    ]
