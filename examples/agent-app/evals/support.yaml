suite: support
api: responses
assistant_model: large-2026-06
prompts: { triage: prompts/triage.md, refunds: prompts/refunds.md }
tools: tools/tools.yaml
judge: { model: judge-2026-06 }
categories: [orders, refunds]
gate: { must_pass: { refunds: 100 }, max_drop: 2 }
held_out_share: 0
