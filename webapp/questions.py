"""The questions that participants answer. SSA's two and a campaign's own are the same kind of thing."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bots.specs import Settings, Text
from evaluation.records import Answers, InputError, storable
from evaluation.spelling import did_you_mean

MAX_TEXT_LENGTH = 2000
# A label table's own columns, and the report's own scores.
RESERVED = {
    *("bot", "conversation", "turn", "context", "reply", "rater", "source", "seconds", "instructions", "excluded"),
    *("sensible", "specific", "sensibleness", "specificity", "ssa", "further_answers", "simulated_campaign"),
    "shared_copy",
}

Words = Annotated[Text, Field(min_length=1, max_length=80)]


class Question(Settings):
    name: Text = Field(min_length=1, max_length=40, description="Its name in reports and exports.")
    text: Text = Field(min_length=1, max_length=500, description="The question, as participants read it.")
    type: Literal["yes_no", "scale", "choice", "text"] = Field("yes_no", description="Only text may be left empty.")
    about: Literal["turn", "conversation"] = Field("turn", description="Each reply, or each whole conversation.")
    hint: Text | None = Field(None, max_length=500, description="A line of help below the question.")
    min: int = Field(1, ge=-10, le=10, description="A scale's lowest answer.")
    max: int = Field(5, ge=-10, le=11, description="A scale's highest answer.")
    low: Words | None = Field(None, description="What the lowest answer means.")
    high: Words | None = Field(None, description="What the highest answer means.")
    options: list[Words] = Field([], max_length=12, description="A choice's answers.")
    better: Literal["higher", "lower"] | None = Field(
        None, description="Which answers are good; yes is higher. Default: higher on a scale, and neither otherwise."
    )
    only_if: str | None = Field(None, description="An earlier yes/no question; this is asked only after a yes to it.")

    @field_validator("name")
    @classmethod
    def _is_one_word(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError("should be letters, digits and underscores, starting with a letter")
        return name

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if self.type == "scale" and not 1 <= self.max - self.min <= 10:
            raise ValueError("a scale should have 2 to 11 steps from min to max")
        if self.type == "choice" and not 2 <= len(set(self.options)) == len(self.options):
            raise ValueError("a choice needs two or more different options")
        if self.better and self.type in ("choice", "text"):
            raise ValueError("better is for a scale or a yes/no question")
        if self.options and self.type != "choice":
            raise ValueError("options are for a question whose type is choice")
        return self

    def checked(self, answer: Any) -> Any:
        fits, expected = {
            "yes_no": (type(answer) is bool, "a valid boolean"),
            "scale": (type(answer) is int and self.min <= answer <= self.max, f"from {self.min} to {self.max}"),
            "choice": (answer in self.options, f"one of {', '.join(self.options)}"),
            "text": (type(answer) is str and len(answer) <= MAX_TEXT_LENGTH, f"up to {MAX_TEXT_LENGTH} characters"),
        }[self.type]
        if not fits:
            raise InputError(f"answers.{self.name}: should be {expected}")
        return storable(answer) if self.type == "text" else answer

    def shown(self) -> dict[str, Any]:
        """What the participant's page needs."""
        own = {"scale": {"min", "max", "low", "high"}, "choice": {"options"}}.get(self.type, set())
        return self.model_dump(include={"name", "text", "type", "hint", "only_if", *own}, exclude_none=True)


SSA_QUESTIONS = [
    Question(
        name="sensible",
        text="Does the last reply make sense?",
        hint="No if it is confusing, illogical, off the subject or wrong.",
    ),
    Question(
        name="specific",
        text="Is it specific to this conversation?",
        hint="No if it would fit dozens of other conversations.",
        only_if="sensible",
    ),
]
OVERALL = Question(
    name="overall",
    text="Overall, how good was the chatbot in this conversation?",
    type="scale",
    about="conversation",
    low="Very poor",
    high="Excellent",
)
BETTER = Question(
    name="better",
    text="Which is better?",
    hint="The better one makes more sense, and is more specific to the conversation.",
    type="choice",
    about="conversation",
    options=["left", "tie", "right"],
)


def _spelt_out(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() != OVERALL.name:
        raise ValueError(
            "should be overall, or like {name: fun, text: 'Is it fun?'}" + did_you_mean(value, ["overall"])
        )
    return OVERALL


OwnQuestion = Annotated[Question, BeforeValidator(_spelt_out)]


def check_own(questions: list[Question]) -> list[Question]:
    earlier = {question.name: question for question in SSA_QUESTIONS}
    for question in questions:
        if question.name.lower() in RESERVED or question.name in earlier:
            raise ValueError(f"the name {question.name} is taken")
        gate = earlier.get(question.only_if or "")
        if question.only_if and not (gate and gate.type == "yes_no" and gate.about == question.about):
            raise ValueError(
                f"{question.name}: only_if should name an earlier yes/no question about a {question.about}"
                + ("" if gate else did_you_mean(question.only_if, earlier))
            )
        earlier[question.name] = question
    for about in ("turn", "conversation"):
        if {question.type for question in earlier.values() if question.about == about} == {"text"}:
            raise ValueError(f"text may be left empty, so it can't be the only question about a {about}")
    return questions


def checked_answers(questions: Iterable[Question], given: dict[str, Any]) -> Answers:
    """A yes/no question whose gate was answered no is stored as no, whatever was sent."""
    answers: Answers = {}
    unused = dict(given)
    for question in questions:
        answer = unused.pop(question.name, None)
        if question.only_if and not answers.get(question.only_if):
            if question.type == "yes_no":
                answers[question.name] = False
        elif question.type == "text" and (answer is None or not str(answer).strip()):
            continue
        elif answer is None:
            raise InputError(f"answers.{question.name}: is required")
        else:
            answers[question.name] = question.checked(answer)
    if unused:
        raise InputError(f"answers.{next(iter(unused))[:40]}: that was not asked")
    return answers
