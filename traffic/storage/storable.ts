import { z } from 'zod';
import { isMedia, type Message, type Part } from '../../providers/message.ts';
import type { RequestBody } from '../../providers/wires/apply.ts';
import { isAppTool } from '../../providers/wires/hosted-tools.ts';
import { isThinkingBlock } from '../../providers/wires/signed-reasoning.ts';
import { failFast } from '../../util/fail-fast.ts';

// Chooses what is stored of a request. Only fields that shape the answer are kept, so a replay can never ask the
// provider to store, search or act.

const PARAMS = [
  'tool_choice',
  'parallel_tool_calls',
  'max_tool_calls',
  'functions',
  'function_call',
  'temperature',
  'top_p',
  'top_k',
  'min_p',
  'max_tokens',
  'max_completion_tokens',
  'frequency_penalty',
  'presence_penalty',
  'repetition_penalty',
  'logit_bias',
  'stop',
  'seed',
  'response_format',
  'guided_json',
  'guided_choice',
  'structured_outputs',
  'reasoning_effort',
  'reasoning',
  'thinking',
  'enable_thinking',
  'chat_template_kwargs',
  'truncation',
  'verbosity',
  'output_config',
  'cache_control',
  // A replay must run in the region that the app chose.
  'inference_geo',
];

/** `reference` names an earlier reply in place of its text. `apart` marks instructions that came outside the history. */
const MESSAGE_FIELDS = [
  'refusal',
  'tool_call_id',
  'is_error',
  'function_call',
  'reasoning_content',
  'reasoning',
  'commentary',
  'phase',
  'reference',
  'apart',
];

const Tools = failFast(z.array(z.looseObject({ type: z.string() }))).catch([]);

export function storableParams(request: RequestBody): { tools?: object[]; params?: RequestBody; hostedTools: boolean } {
  const offered = request.tools == null ? [] : Tools.parse(request.tools);
  const tools = offered.filter(isAppTool);
  let params: RequestBody | undefined;
  for (const name of PARAMS) if (request[name] != null) (params ??= {})[name] = request[name];
  // An empty list is kept, since it is how an app turns down the release's tools.
  return { tools: request.tools == null ? undefined : tools, params, hostedTools: tools.length < offered.length };
}

/** Images, audio, files and encrypted reasoning cannot be redacted, so at most their type is kept. */
export function storableMessage(message: Message): Message {
  const { role, content, tool_calls, name } = message;
  const kept: Message = {
    role,
    content: Array.isArray(content) ? content.flatMap(storablePart) : content,
  };
  if (tool_calls?.length) kept.tool_calls = tool_calls;
  for (const field of MESSAGE_FIELDS) if (message[field] != null) kept[field] = message[field];
  // On a user's message, `name` identifies the person.
  if (role !== 'user' && name != null) kept.name = name;
  return kept;
}

function storablePart(part: Part): Part | Part[] {
  if (isThinkingBlock(part) && (part.signature || part.data)) return [];
  return isMedia(part) ? { type: part.type } : part;
}
