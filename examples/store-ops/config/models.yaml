providers:
  simulator: { base_url: "http://127.0.0.1:4010/v1" }

models:
  ops-2026-06: { provider: simulator, retires: 2027-09-30, price: { input: 0.5, output: 2 } }
  ops-judge-2026-06: { provider: simulator, price: { input: 1, output: 4 } }
