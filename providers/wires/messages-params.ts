import { type ParamSetter, setterAt } from './param-setter.ts';

// Where Messages keeps the parameters of Chat Completions. The route client loads this file, so it loads no library.

type Fields = Record<string, unknown>;

export const MESSAGES_PARAMS = new Map<string, ParamSetter>([
  ['max_completion_tokens', setterAt('max_tokens')],
  ['stop', setterAt('stop_sequences', undefined, (stop) => [stop].flat())],
  ['reasoning_effort', setterAt('output_config', 'effort')],
  ['response_format', setterAt('output_config', 'format', outputFormat)],
  ['tool_choice', setterAt('tool_choice', undefined, toolChoice)],
  ['parallel_tool_calls', setParallelToolCalls],
]);

/** Messages has no JSON mode without a schema. */
function outputFormat(format: unknown): unknown {
  const { type, json_schema } = format as { type?: unknown; json_schema?: Fields };
  if (type === 'json_object' || type === 'text') return undefined;
  return json_schema ? { type, schema: json_schema.schema } : format;
}

function toolChoice(choice: unknown): unknown {
  if (typeof choice === 'string') return { type: choice === 'required' ? 'any' : choice };
  const name = (choice as { function?: Fields }).function?.name;
  return name === undefined ? choice : { type: 'tool', name };
}

function setParallelToolCalls(body: Fields, allowed: unknown): void {
  const choice = body.tool_choice as Fields | undefined;
  if (choice?.type === 'none' || (!choice && allowed !== false)) return;
  body.tool_choice = { type: 'auto', ...choice, disable_parallel_tool_use: allowed === false || undefined };
}

/** Writes a function's definition as a tool. Messages requires a schema, even for a tool with no arguments. */
export function messagesTool({ parameters, ...fields }: { parameters?: object }): object {
  return { ...fields, input_schema: { type: 'object', ...parameters } };
}
