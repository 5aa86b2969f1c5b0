suite: help-centre
assistant_model: large-2026-06
prompt: prompts/answer.md
prompts: { rewrite: prompts/rewrite.md, title: prompts/title.md }
judge: { model: judge-2026-06 }
categories: [help]
gate: { must_pass: { help: 100 } }
held_out_share: 0
