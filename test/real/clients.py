"""Calls the gateway with the providers' own Python packages, and prints each answer as JSON.

Like any app, it takes its base URLs and its keys from the environment.
"""

import json
import sys

import anthropic
import openai

chat_suite, responses_suite, messages_suite, bridged_suite = sys.argv[1:]
question = [{"role": "user", "content": "Hello"}]
gpt, claude = openai.OpenAI(max_retries=0), anthropic.Anthropic(max_retries=0)
answers = {}

for name, suite in [("chat", chat_suite), ("bridged", bridged_suite)]:
    answers[name] = gpt.chat.completions.create(model=suite, messages=question).choices[0].message.content
    with gpt.chat.completions.stream(model=suite, messages=question) as stream:
        answers[f"{name}, streamed"] = stream.get_final_completion().choices[0].message.content

answers["responses"] = gpt.responses.create(model=responses_suite, input="Hello").output_text
events = gpt.responses.create(model=responses_suite, input="Hello", stream=True)
answers["responses, streamed"] = "".join(one.delta for one in events if one.type == "response.output_text.delta")

request = {"model": messages_suite, "max_tokens": 200, "messages": question}
answers["messages"] = claude.messages.create(**request).content[0].text
with claude.messages.stream(**request) as stream:
    answers["messages, streamed"] = stream.get_final_text()

try:
    claude.messages.create(**{**request, "model": "no-such-suite"})
    refusal = None
except anthropic.NotFoundError as error:
    refusal = error.body["error"]["message"]

print(
    json.dumps(
        {
            "answers": answers,
            "tokens": claude.messages.count_tokens(model=messages_suite, messages=question).input_tokens,
            "models": [[one.id for one in client.models.list()] for client in (gpt, claude)],
            "refusal": refusal,
        }
    )
)
