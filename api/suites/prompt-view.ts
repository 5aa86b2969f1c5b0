import { z } from 'zod';
import { promptTitle, variablesOf } from '../../providers/prompts.ts';
import { Prompt } from '../../providers/release.ts';

/** A prompt with what the dashboard shows of it, so that the browser never has to parse a template. */
export const PromptView = Prompt.extend({ title: z.string(), variables: z.array(z.string()) }).meta({
  id: 'PromptView',
});
export type PromptView = z.infer<typeof PromptView>;

export function promptView(prompt: Prompt): PromptView {
  return { ...prompt, title: promptTitle(prompt.name), variables: variablesOf(prompt.template) };
}
