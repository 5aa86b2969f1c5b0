import { z } from 'zod';
import { caseMessages, promptNameOf, withRecognisedPrompt } from '../../project/schema/case.ts';
import { type Suite, suitePrompts } from '../../project/schema/suite.ts';
import { bridgedReleases } from '../../project/validate/apis.ts';
import { isInstruction, textOf } from '../../providers/message.ts';
import { Release } from '../../providers/release.ts';
import { MODEL_APIS } from '../../providers/wires/apis.ts';
import { hasOwnTools } from '../../providers/wires/apply.ts';

const MAX_OWN_MESSAGES = 100;

/**
 * What a suite's cases send, without their questions. It is small, so `check` can send it before the files are applied.
 */
export const SuiteOutline = z.strictObject({
  prompts: z.array(z.strictObject({ name: z.string(), template: z.string() })).max(200),
  /** The names of the prompts that at least one case uses. */
  asked: z.array(z.string()).max(200),
  /** The system messages that cases bring in place of a prompt. */
  ownMessages: z.array(z.string()).max(MAX_OWN_MESSAGES),
  /** The names of the suite's tools. `offered` has those that at least one case offers. */
  tools: z.array(z.string()),
  offered: z.array(z.string()),
  request: z.record(z.string(), z.unknown()),
  api: z.enum(MODEL_APIS).default('chat'),
  /** The listed models that the app could use only through the bridge. */
  bridged: z.array(Release.pick({ model: true, api: true, params: true })).default([]),
});
export type SuiteOutline = z.infer<typeof SuiteOutline>;

export function outlineOf(
  suite: Omit<Suite, 'tools'> & { tools: { name: string }[] },
  prompts = suitePrompts(suite),
): SuiteOutline {
  const { request, api } = suite.config;
  const cases = suite.cases.map((golden) => withRecognisedPrompt(golden, prompts));
  const tools = hasOwnTools(request) ? toolNamesIn(request) : suite.tools.map(({ name }) => name);
  const ownMessages = cases
    .filter((golden) => promptNameOf(golden) === undefined)
    .flatMap((golden) => caseMessages(golden).filter(isInstruction).slice(0, 1).map(textOf));
  return {
    prompts,
    asked: [...new Set(cases.flatMap((golden) => promptNameOf(golden) ?? []))],
    ownMessages: [...new Set(ownMessages)].slice(0, MAX_OWN_MESSAGES),
    tools,
    offered: [...new Set(cases.flatMap((golden) => golden.tools ?? tools))],
    request,
    api,
    bridged: bridgedReleases({ ...suite, tools: [] }).map((release) => ({
      model: release.model,
      api: release.api,
      params: release.params,
    })),
  };
}

type Definition = { name?: unknown; function?: Definition; custom?: Definition } | null;

export function toolNamesIn({ tools, functions }: Record<string, unknown>): string[] {
  return [tools, functions].flatMap((list) =>
    Array.isArray(list)
      ? (list as Definition[]).flatMap((tool) => {
          const name = (tool?.function ?? tool?.custom ?? tool)?.name;
          return typeof name === 'string' ? name : [];
        })
      : [],
  );
}
