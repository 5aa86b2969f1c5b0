/** The types of tool that the app runs. A `namespace` is a group of the app's own functions. */
const APPS_OWN: unknown[] = ['function', 'custom', 'namespace'];

/** Whether a request's tools include one that the provider may run itself, such as a search or an MCP server. */
export function offersHostedTools(tools: unknown): boolean {
  return (
    Array.isArray(tools) && (tools as ({ type?: unknown } | null)[]).some((tool) => !APPS_OWN.includes(tool?.type))
  );
}
