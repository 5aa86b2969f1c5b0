/** The types of tool that the app runs. A `namespace` is a group of the app's own functions. */
const APP_TOOL_TYPES: unknown[] = ['function', 'custom', 'namespace'];

/** Whether a request's tools include one that the provider may run itself, such as a search or an MCP server. */
export function offersHostedTools(tools: unknown): boolean {
  return (
    Array.isArray(tools) &&
    (tools as ({ type?: unknown } | null)[]).some((tool) => !APP_TOOL_TYPES.includes(tool?.type))
  );
}
