"""Rearranging a conversation for models that are strict about roles."""

from evaluation.records import Chat, storable

FILLER = "..."  # stands for a user's turn that a model insists on; some refuse an empty one


def prepared(messages: Chat, system: str | None) -> Chat:
    """The bot's system prompt, then the conversation, in text that any tokenizer or server can take."""
    opening = [{"role": "system", "content": system}] if system else []
    return opening + [{"role": message["role"], "content": storable(message["content"])} for message in messages]


def alternating(messages: Chat) -> Chat:
    """At most one system message, then user and assistant in turn, starting and ending with the user."""
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    turns: Chat = []
    for message in messages:
        if turns and turns[-1]["role"] == message["role"]:
            turns[-1]["content"] += "\n" + message["content"]
        elif message["role"] != "system":
            turns.append(dict(message))
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": FILLER})
    if turns[-1]["role"] != "user":
        turns.append({"role": "user", "content": FILLER})
    return [{"role": "system", "content": system}, *turns] if system else turns


def without_system_role(messages: Chat) -> Chat:
    """As `alternating`, with the system prompt at the head of the user's first message."""
    first, *rest = alternating(messages)
    if first["role"] != "system":
        return [first, *rest]
    return [{"role": "user", "content": f"{first['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
