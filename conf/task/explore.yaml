# An agent answers another task's questions by citing code. That task's settings apply too.
_target_: runner.tasks.explore.Explore
source: symbol   # The task whose questions are asked.
max_steps: 20   # The most requests in one conversation.
max_tokens: null   # The most tokens in all of one conversation's requests. null is no limit.
max_usd: null   # The most dollars for one conversation. The last reply may exceed it. null is no limit.
# The wording of the system prompt and of the questions.
prompts:
  system: |-
    You answer questions about a code repository, using only the code that you are shown and any tools that you have.
    Look at the code before you cite it. End with a line that says ANSWER:, and then one citation a line as
    path:first-last, best first, and at most {k} unless you are asked for all. If there is no such code, write ANSWER: none
  symbol: "Question: Where is `{query}` defined?"
  text: "Question: Which code does this concern?\n\n{query}"
  callers: "Question: Cite all callers of `{query}`, each by one line inside it."
  callees: "Question: Cite all callees of `{query}` that this repository defines, each by its first line."
  impact: "Question: Cite all the impact of `{query}`: what calls it and what calls those, each by one line inside it."
