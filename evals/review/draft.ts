import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type HeldOutRule, heldOutHandle, isHeldOut } from '../../project/golden-set/held-out.ts';
import { Case, promptNameOf, withRecognisedPrompt } from '../../project/schema/case.ts';
import type { ToolConfig } from '../../project/schema/config.ts';
import {
  isInstruction,
  type Message,
  parseContextMessage,
  parseToolCall,
  textOf,
  toolUsesIn,
} from '../../providers/message.ts';
import { fillTemplate } from '../../providers/prompts.ts';
import type { Prompt } from '../../providers/release.ts';
import { withoutReasoning } from '../../providers/wires/portable-history.ts';
import type { CallKind } from '../../traffic/transcript.ts';
import { contentHash } from '../../util/hash.ts';
import { parseJson } from '../../util/json.ts';
import { lastQuestion, wordSet, wordSimilarity } from '../online/questions.ts';
import { type RecordedStep, type Recording, recordedAnswer } from '../shadow/recording.ts';

const MIN_DUPLICATE_SIMILARITY = 0.6;
const MAX_DUPLICATES = 5;

/** The text of a case, as a person reads and confirms it. */
export const CaseDraft = Case.pick({
  input: true,
  context: true,
  tool_results: true,
  vars: true,
  prompt: true,
  tools: true,
  checks: true,
}).meta({ id: 'CaseDraft' });
export type CaseDraft = z.infer<typeof CaseDraft>;

/** An existing case that asks nearly the same as a draft. */
export const NearDuplicate = z
  .object({
    id: z.string(),
    category: z.string(),
    /** Absent for a held-out case, whose text nobody may read. */
    question: z.string().optional(),
    /** The `wordSimilarity` of the two questions. */
    likeness: z.number(),
  })
  .meta({ id: 'NearDuplicate' });
export type NearDuplicate = z.infer<typeof NearDuplicate>;

/**
 * Drafts a case for each turn, and another for each agent that the turn was handed to. A system message that matches a
 * `known` prompt is replaced by the prompt's name and values, since a case with its own system message could never test
 * a new prompt.
 */
export function draftsOf(
  { turns }: Recording,
  known: Prompt[],
  tools: ToolConfig[],
): { draft: CaseDraft; kind: CallKind }[] {
  const drafts = turns.flatMap(({ steps, kind }) =>
    steps.flatMap((_, at) => {
      if (at > 0 && !steps[at - 1]?.handsOff) return [];
      const handed = at > 0 && kind !== 'side';
      return { draft: draftOf(steps.slice(at), known, tools), kind: handed ? ('handoff' as const) : kind };
    }),
  );
  // If the conversation uses any of the suite's prompts, treat turns that use none of them as the app's side calls.
  const usesSuitePrompt = ({ draft, kind }: (typeof drafts)[number]): boolean =>
    kind !== 'side' && (kind === 'handoff' || promptNameOf(draft) !== undefined);
  const anyUsesSuitePrompt = drafts.some(usesSuitePrompt);
  return drafts.map((one) => (anyUsesSuitePrompt && !usesSuitePrompt(one) ? { ...one, kind: 'side' } : one));
}

function draftOf(steps: RecordedStep[], known: Prompt[], tools: ToolConfig[]): CaseDraft {
  const { request } = (steps[0] as RecordedStep).call;
  const sent = request.messages.map(({ apart: _apart, phase: _phase, ...message }) => withoutReasoning(message));
  const { input: given, ...named } = withRecognisedPrompt<CaseDraft>({ input: sent }, known);
  const history = given as Message[];
  const handoff = steps.findIndex(({ handsOff }) => handsOff);
  // The next agent gets a draft of its own, so this one ends with the call that hands off.
  const answer =
    handoff < 0
      ? [...recordedAnswer(steps), ...(steps.at(-1)?.results ?? [])]
      : recordedAnswer(steps.slice(0, handoff + 1));
  const prompts = known
    .flatMap(({ name, template }) => (!name && fillTemplate(template)) || [])
    .sort((a, b) => b.length - a.length);
  const writes = tools.flatMap(({ name, effect }) => (effect === 'read' ? [] : name));
  const sentTools = (request.tools as { function?: { name?: string } }[] | undefined)?.map(
    (tool) => tool.function?.name,
  );
  const offered = tools.map(({ name }) => name).filter((name) => sentTools?.includes(name) ?? true);

  const context: NonNullable<Case['context']> = [];
  const questionAt = history.findLastIndex(({ role }) => role === 'user');
  const lastAnswerAt = history.findLastIndex(
    ({ role }, at) => at < questionAt && (role === 'assistant' || role === 'tool'),
  );
  const input = history.flatMap((message, at) => {
    const text = textOf(message);
    const prompt = isInstruction(message) ? prompts.find((one) => text.includes(one)) : undefined;
    // Treat whatever the app added to the prompt as retrieved text.
    const added = prompt && text.replace(prompt, '').trim();
    if (added) context.push({ id: 'system', text: added });
    const retrieved = at > lastAnswerAt && at < questionAt ? parseContextMessage(message) : undefined;
    context.push(...(retrieved ?? []));
    return prompt || retrieved ? [] : message;
  });
  const [only, another] = input;
  // Match a write by name alone where possible. The fault is often in its arguments, and a release that corrects them
  // must not get an error.
  const results = toolResultsOf(answer).map((one, _, all) =>
    writes.includes(one.name) && all.filter(({ name }) => name === one.name).length === 1
      ? { name: one.name, result: one.result }
      : one,
  );
  // The handoff call has no recorded result, and a case can end at such a call only if it checks for it.
  const handoffCalls = toolUsesIn(handoff < 0 ? [] : answer.slice(-1)).filter(({ name }) => offered.includes(name));
  return {
    input: only?.role === 'user' && !another && typeof only.content === 'string' ? only.content : input,
    ...(context.length > 0 && { context }),
    ...(results.length > 0 && { tool_results: results }),
    ...named,
    ...(offered.length < tools.length && { tools: offered }),
    ...(handoffCalls.length > 0 && { checks: handoffCalls.map(({ name }) => ({ type: 'tool_called', value: name })) }),
  };
}

function toolResultsOf(answer: Message[]): NonNullable<Case['tool_results']> {
  const results: NonNullable<Case['tool_results']> = [];
  for (const [at, message] of answer.entries()) {
    for (const call of message.tool_calls ?? []) {
      const reply = answer.slice(at).find(({ tool_call_id }) => tool_call_id === call.id);
      const { name, arguments: given } = parseToolCall(call);
      const args =
        typeof given === 'object' && given && !Array.isArray(given) ? (given as Record<string, unknown>) : undefined;
      if (!reply || results.some((one) => one.name === name && isDeepStrictEqual(one.arguments, args))) continue;
      const [text, parsed] = [textOf(reply), parseJson(textOf(reply))];
      // Store the result as JSON only if serialising it gives the model exactly the same text.
      const result = typeof parsed === 'object' && parsed && JSON.stringify(parsed) === text ? parsed : text;
      results.push({ name, ...(args && { arguments: args }), result });
    }
  }
  return results;
}

/** A short hash of a draft. A confirmation must quote it, which proves that the reviewer read this very text. */
export function draftDigest(draft: CaseDraft): string {
  return contentHash(draft).slice(0, 8);
}

export function questionOf({ input }: CaseDraft): string {
  return typeof input === 'string' ? input : lastQuestion(input);
}

/** Returns a function that finds the cases which ask nearly the same as a draft, nearest first. */
export function duplicateFinder(cases: Case[], heldOutRule: HeldOutRule): (draft: CaseDraft) => NearDuplicate[] {
  const known = cases.map((golden) => ({ golden, words: wordSet(questionOf(golden)) }));
  return (draft) => {
    const asked = wordSet(questionOf(draft));
    return known
      .map(({ golden, words }) => ({ golden, likeness: wordSimilarity(asked, words) }))
      .filter((one) => one.likeness >= MIN_DUPLICATE_SIMILARITY && one.golden !== draft)
      .sort((a, b) => b.likeness - a.likeness)
      .slice(0, MAX_DUPLICATES)
      .map(({ golden, likeness: near }) => ({
        category: golden.category,
        likeness: near,
        ...(isHeldOut(golden.id, heldOutRule)
          ? { id: heldOutHandle(golden.id) }
          : { id: golden.id, question: questionOf(golden) }),
      }));
  };
}
