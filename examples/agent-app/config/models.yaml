# Put your own provider, models and prices here. Prices are in USD per million tokens.
providers:
  main: { base_url: "https://llm.example.com/v1", api_key_env: OPENAI_API_KEY }

models:
  large-2026-06: { provider: main, price: { input: 2.5, output: 10 } }
  judge-2026-06: { provider: main, price: { input: 1, output: 4 } }
