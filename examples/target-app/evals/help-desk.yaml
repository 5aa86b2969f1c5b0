suite: help-desk
assistant_model: large-2026-06 # put the exact version that you run
target: { url: "http://127.0.0.1:3000/eval" }
categories: [policies, prices]
gate: { must_pass: { prices: 100 }, max_drop: 2 }
held_out_share: 0
triggers: [server.js, prompts/**, retrieval/**, evals/**]
