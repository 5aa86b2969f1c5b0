import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { StartRequest } from '../../../api/rollouts/start.ts';
import type { PromptView } from '../../../api/suites/prompt-view.ts';
import { variablesText } from '../../../format/rollout.ts';
import type { MAIN_PROMPT } from '../../../providers/prompts.ts';
import { Button, Field } from '../../components/controls.tsx';

const FIELD_PREFIX = 'prompt:';
const MAIN_PROMPT_NAME: typeof MAIN_PROMPT = '';
const EMPTY_MAIN_PROMPT: PromptView = { name: MAIN_PROMPT_NAME, title: 'prompt', template: '', variables: [] };

/**
 * A field for each of a suite's prompts. A suite with no prompt gets one empty field, so that a rollout can add one.
 */
export function PromptInputs({ prompts }: { prompts: PromptView[] }): VNode {
  return (
    <>
      {(prompts.length > 0 ? prompts : [EMPTY_MAIN_PROMPT]).map((prompt) => (
        <PromptField key={prompt.name} {...prompt} />
      ))}
    </>
  );
}

function PromptField({ name, title, template, variables }: PromptView): VNode {
  const textarea = useRef<HTMLTextAreaElement>(null);
  const copy = (): void => {
    if (!textarea.current) return;
    textarea.current.value = template;
    textarea.current.dispatchEvent(new Event('input', { bubbles: true }));
    textarea.current.focus();
  };
  return (
    <div class="stack tight">
      <Field label={`New ${title}`} hint="optional">
        <textarea ref={textarea} name={FIELD_PREFIX + name} rows={3} placeholder="The live one is kept" />
      </Field>
      {variables.length > 0 && <p class="muted small">{variablesText(variables)}</p>}
      {template && <Button onClick={copy}>Copy in the live {title}</Button>}
    </div>
  );
}

/** Picks the prompts that were filled in out of a form's values. */
export function promptsFromForm(fields: Record<string, string | undefined>): Pick<StartRequest, 'prompt' | 'prompts'> {
  const { [MAIN_PROMPT_NAME]: prompt, ...prompts } = Object.fromEntries(
    Object.entries(fields).flatMap(([field, text]) =>
      field.startsWith(FIELD_PREFIX) && text ? [[field.slice(FIELD_PREFIX.length), text]] : [],
    ),
  );
  return { prompt, prompts };
}
