import { isInstruction } from '../../providers/message.ts';
import {
  fillTemplate,
  LITERAL_BRACES,
  MAIN_PROMPT,
  missingVariables,
  promptTitle,
  templateOf,
  type Vars,
} from '../../providers/prompts.ts';
import type { Prompt, Release } from '../../providers/release.ts';
import type { Conversation } from '../../traffic/conversation.ts';
import { promptIn } from '../../traffic/storage/packer.ts';
import { changedParts, changedPrompts, measureReach, partsUsed } from '../gates/reach.ts';

// Checks recent traffic, before a rollout starts, for whether the change would reach users.

export interface PreflightTraffic {
  conversations: Conversation[];
  /** Whether an app has asked for the route, and so applies releases itself. */
  routeAsked: boolean;
  known: Prompt[];
}

/**
 * Warns of each way in which the change would miss users, which would make the shadow and the canary test less than
 * they seem to.
 */
export function reachWarnings(
  baseline: Release,
  candidate: Release,
  { conversations, routeAsked, known }: PreflightTraffic,
): string[] {
  if (conversations.length === 0)
    return ['No traffic has come in for a week. The shadow and the canary need some: connect the app first.'];
  if (!routeAsked && conversations.every(({ source }) => source !== 'gateway')) {
    return [
      'The app sends its traffic, but neither uses the gateway nor asks for the route, so no user would ever get the candidate.',
    ];
  }
  const used = conversations
    .filter(({ textless }) => !textless)
    .map(({ calls }) => ({ reached: partsUsed(calls, candidate, known, baseline), count: 1 }));
  return measureReach(changedParts(baseline, candidate), used).flatMap(({ part, used: count, bypassed, of }) => {
    if (part === 'model' || of === 0 || (bypassed === 0 && count > 0)) return [];
    const outlook =
      count === 0 ? 'would never reach traffic' : `would reach only ${count} of the last ${of} conversations`;
    if (bypassed === 0) return `No recent conversation used the ${part}, so the candidate's ${outlook}.`;
    return part === 'tools'
      ? `The app sends its own tools, so the candidate's tools ${outlook}. Leave them to the gateway, or take them from the route.`
      : `The app sends its own system message, so the candidate's ${part} ${outlook}. Make the suite's prompt a template of that message, with {{variables}} for what the app fills in.`;
  });
}

/**
 * Describes a changed prompt that has a variable for which most recent calls bring no value. Undefined if there is
 * none.
 */
export function unfillablePromptProblem(
  baseline: Release,
  candidate: Release,
  { conversations, known }: PreflightTraffic,
): string | undefined {
  const addsPrompt = !!fillTemplate(templateOf(baseline, MAIN_PROMPT) ?? '');
  const promptUses = conversations
    .flatMap(({ calls }) => calls.filter(({ textLost }) => !textLost))
    .flatMap(({ request }): { name: string; vars: Vars }[] => {
      const instructions = request.messages.filter(isInstruction);
      if (instructions.length === 0) return addsPrompt ? [{ name: MAIN_PROMPT, vars: {} }] : [];
      return instructions.flatMap((message) => promptIn(message, known) ?? []);
    });
  for (const { name, template } of changedPrompts(baseline, candidate)) {
    const missing = promptUses.filter((use) => use.name === name).map(({ vars }) => missingVariables(template, vars));
    const unfilled = missing.filter(({ length }) => length > 0);
    if (2 * unfilled.length > missing.length)
      return `The ${promptTitle(name)} has {{${unfilled[0]?.[0]}}}, and ${unfilled.length} of the ${missing.length} recent calls that would get it bring no value for that. Have the app build a message that holds it first. ${LITERAL_BRACES}`;
  }
  return undefined;
}
