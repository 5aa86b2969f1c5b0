const CONNECTIONS = /^(DATABASE_URL$|TEMPORAL_|OPENAI_|ANTHROPIC_|CHANGEOVER_(URL|TOKEN)$|GITHUB_STEP_SUMMARY$)/;
const CHANNELS = /^CHANGEOVER_(SLACK|WEBHOOK|SMTP|EMAIL|PUBLIC)_/;

/** Tests must never reach a database, a server or a provider that the developer's shell happens to name. */
export default function clearEnvironment() {
  for (const name of Object.keys(process.env)) {
    if (CONNECTIONS.test(name) || CHANNELS.test(name)) delete process.env[name];
  }
}
