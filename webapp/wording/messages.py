"""What the server tells participants, in English, by the key that a translation uses."""

# By STATE's `notice`. {place} and {minutes} are filled in.
NOTICES = {
    "generating": "The next replies are being prepared. This page will go on by itself.",
    "queue": "The chatbots are busy. You are number {place} in line, and the wait is about {minutes} min. "
    "Keep this page open: it will go on by itself.",
    "partner": "In this chat you will answer another participant. Keep this page open: it will go on by itself, "
    "within a few minutes.",
    "not_open": "This study has not opened yet.",
    "paused": "This study is paused. Your answers so far are saved, and you can go on when it opens again.",
    "closed": "This study has closed.",
    "full": "This study is full: it has all the answers that it needs.",
    "held": "Other people hold all of the remaining work just now. Some may come free in a few minutes.",
    "nothing_left": "You have already seen everything that this study has for you.",
    "broken": "This study has a technical problem, so it has no work just now.",
    "spent": "This study has reached its limit on chatbot replies, so it can start no more chats.",
    "known_id": "This participant id has already joined from another browser, or its access was revoked. "
    "Go on where you began, or ask the researcher for a link that resumes your work.",
    "finished": "You have finished, and all of your answers are saved.",
    "no_more_work": "There is no more work for you. All of your answers are saved.",
    "bot_failed": "The chatbot stopped working. That is not your fault: your answers are saved, "
    "and your code counts in full.",
    "no_partner": "The other participant left, or nobody came. That is not your fault, and your code counts in full.",
    "reported": "We are sorry that you were shown that. The researchers will read your report, "
    "and your code counts in full.",
    "no_work": "This study had no work for you. Thank you for coming.",
    "left_early": "You have left the study. Thank you for the part that you did.",
    "failed_test": "You did not pass the test, so you can't go on with this study. Thank you for trying.",
    "no_consent": "You chose not to take part. Nothing has been stored.",
    "withdrawn": "Your answers and messages have been deleted. That does not change your pay.",
}

# By a refusal's `code`.
REFUSALS = {
    "no_id": "This link has no participant id in it. Please open the study from the site that recruited you.",
    "other_study": "This link belongs to another study. Please open this one from the site that recruited you.",
    "not_invited": "This study is open by personal invitation. Please use the whole link that you were sent.",
    "took_part": "You took part in the study that these chats come from, so you can't take part in this one.",
    "deleted": "This study has been deleted.",
    "no_chats": "This study has no chats: its replies are only labelled.",
    "not_asked": "You were not asked about that turn.",
    "not_yours": "That turn is not one of yours.",
    "skipped": "You skipped that reply.",
    "given_away": "That reply went to someone else while you were away.",
    "only_last": "Only your last answer can be changed.",
    "test_answer_stands": "An answer in the test can't be changed or skipped.",
    "chat_ended": "This chat has ended. A chat that is left idle may go to someone else.",
    "wait_and_label": "Wait for the reply, and label it, before you write again.",
    "moved_on": "The chat has moved on since that turn.",
    "label_first": "Label the last reply before you end the chat.",
    "too_short": "A chat can be ended once {min} of its replies are labelled.",
    "wait_to_leave": "Wait for the reply before you leave the chat.",
}
