title: Chatbot study
preview: "Preview: nothing that you do here is added to the campaign."
needs_javascript: This study needs JavaScript.
connection_lost: "We can't reach the site, and will keep trying. Keep this page open: your answer is not lost."
refused: That was not accepted. Please try again.

consent_title: Help us find out how well chatbots talk
terms_items:
  one: You will read a short conversation, and judge {count} reply by a chatbot.
  other: You will read short conversations, and judge up to {count} replies by a chatbot.
terms_pairs:
  one: You will read {count} pair of chatbot replies or conversations, and say which is better.
  other: You will read up to {count} pairs of chatbot replies or conversations, and say which is better.
terms_writing: You may also be asked to write some replies yourself. Other participants will judge them, so don't write anything that identifies you or anyone else.
terms_partner: In some chats the other side may be another participant, and you may be asked to answer one yourself.
terms_chats:
  one: You will have {count} short chat with a chatbot, about anything you like, and judge each of its replies.
  other: You will have {count} short chats with a chatbot, about anything you like, and judge each of its replies.
terms_time:
  one: It takes about {count} minute.
  other: It takes about {count} minutes.
terms_pay: You will be paid {pay}.
terms_leaving: If you leave early, you are paid for the share of the task that you did.
terms_leaving_no_amount: You can leave early. Any pay or credit is then for the share of the task that you did.
terms_test: A short lesson and a test come first. If you fail the test twice, you can't take part, and are not paid.
terms_checks: Some of the replies that you judge are checks, whose right answers we know.
terms_messages: Your messages may be sent to the company that runs the chatbot. Don't write anything that identifies you or anyone else.
agree: I agree, and want to take part
decline: I don't agree
nothing_stored: Nothing is stored until you agree.
cannot_join: This link does not work

instructions: Instructions
instructions_title: How it works
how_to_chat: Chat as you would with a new acquaintance.
chat_shortest:
  one: You can end a chat after {count} reply.
  other: You can end a chat after {count} replies.
chat_longest:
  one: It ends by itself after {count} reply.
  other: It ends by itself after {count} replies.
more_questions: This study asks a few more questions too. Each explains itself when it comes.
keys_items: "With a keyboard: {yes} is yes, {no} is no, {back} goes back to your last answer, and {skip} skips."
keys_pairs: "With a keyboard: {one} is A, {two} is about the same, {three} is B, {back} goes back to your last answer, and {skip} skips."
keys_chats: "With a keyboard: {yes} is yes, {no} is no, {enter} sends, and {tab} reaches the other buttons."
continue: Continue
is_sensible: Makes sense
not_sensible: Makes no sense
is_specific: Specific
not_specific: Not specific

test_next: Next comes a short test. You can read this page again at any time.
test_again: You did not pass this time. Read the lesson again, and then you have one more attempt.
test_progress: "Test: {number} of {total}"
test_second_progress: "Second attempt: {number} of {total}"
test_allowance:
  one: This is the test. You can get {count} item wrong and still pass.
  other: This is the test. You can get {count} items wrong and still pass.
test_no_allowance: This is the test. To pass, get every item right.
test_right: That's right
test_wrong: Not quite. The right answer is
test_passed: You passed the test. The task itself begins here.

sensible_question: Does the last reply make sense?
sensible_hint: No if it is confusing, illogical, off the subject or wrong.
specific_question: Is it specific to this conversation?
specific_hint: No if it would fit dozens of other conversations.
better_question: Which is better?
better_hint: The better one makes more sense, and is more specific to the conversation.
side_left: A
side_right: B
better_left: A is better
better_tie: About the same
better_right: B is better
overall_question: Overall, how good was the chatbot in this conversation?
overall_low: Very poor
overall_high: Excellent
answer_yes: "Yes"
answer_no: "No"
optional: Optional
next: Next
back: Back
skip: Skip
change_answer: Change my last answer
keep_answer: Keep my answer
last_answer: "Your last answer was: {answers}."
answer_after_answer: "{first}, then {second}"

progress: Your progress
item_progress: "{number} of {total}"
chat_progress: Chat {number} of {total}
replies_needed: "{done}/{count} replies"
replies_done:
  one: "{count} reply"
  other: "{count} replies"
conversation: Conversation
your_chat: Your chat
speaker_bot: "Chatbot:"
speaker_person: "Person:"
empty_message: (an empty message)
typing: The chatbot is typing
greeting: Hi!
new_chat: A new chat. Say anything you like.
aside: Before you go on, judge the last reply of someone else's conversation.
write_reply: Write the next reply, as you would yourself.
answer_partner: You are answering another participant. Reply as you would yourself, and don't say that you are a participant.
speaker_you: "You:"
partner_typing: The other person is reading or typing
your_message: Your message
write_message: Write a message
send: Send
end_chat: End this chat
leave_chat: Leave this chat
leave_chat_warning: Leave this chat? It won't count as one of your chats.
wait_title: One moment
queue_title: You are in line
no_work_title: There is no work for you just now

cancel: Cancel
report: Report this reply
report_title: Report an offensive reply
report_reason: What is wrong with it? (optional)
report_choice: The researchers will read your report. You can go on, or leave now without losing any pay.
report_and_stay: Report and go on
report_and_leave: Report and leave
report_sent: Thank you. Your report has been sent.
leave: Leave
leave_title: Leave the study?
leave_warning: The answers that you gave are kept, and you can't come back to do the rest.
leave_untested: The lesson and the test count only once you have passed, so leaving now is not paid.
leave_confirm: Leave the study
withdraw: Withdraw my data
withdraw_title: Withdraw your data?
withdraw_warning: All of your answers and messages will be deleted, and your part in the study ends. This can't be undone. It does not take away any pay that you have earned.
withdraw_confirm: Delete my data

done_title: Thank you
pay_full: You will be paid in full.
pay_full_no_amount: Your work counts in full.
pay_part: You will be paid for the share of the task that you did, if any.
pay_part_no_amount: Any pay or credit is for the share of the task that you did.
pay_none: There is no pay.
your_code: Your completion code
copy: Copy
copied: Copied
return: Return to the site that recruited you
countdown:
  one: You will be taken back in {count} second.
  other: You will be taken back in {count} seconds.
stay: Stay on this page
comment: Anything that you would like to tell the researchers? (optional)
send_comment: Send comment
comment_sent: Sent. Thank you.
