/** The types of tool that the app runs. A `namespace` is a group of the app's own functions. */
const APP_TOOL_TYPES: unknown[] = ['function', 'custom', 'namespace'];

export function isAppTool(tool: { type?: unknown } | null): boolean {
  return APP_TOOL_TYPES.includes(tool?.type);
}

/** Whether a request's tools include one that the provider may run itself, such as a search or an MCP server. */
export function offersHostedTools(tools: unknown): boolean {
  return Array.isArray(tools) && !tools.every(isAppTool);
}
