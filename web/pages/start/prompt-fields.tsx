import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { StartRequest } from '../../../api/rollouts/start.ts';
import { variablesText } from '../../../format/rollout.ts';
import { MAIN_PROMPT, type Prompt, promptTitle, variablesOf } from '../../../providers/prompts.ts';
import { Button, Field } from '../../components/controls.tsx';

const FIELD_PREFIX = 'prompt:';

/**
 * A field for each of a suite's prompts. A suite with no prompt gets one empty field, so that a rollout can add one.
 */
export function PromptInputs({ prompts }: { prompts: Prompt[] }): VNode {
  return (
    <>
      {(prompts.length > 0 ? prompts : [{ name: MAIN_PROMPT, template: '' }]).map((prompt) => (
        <PromptField key={prompt.name} {...prompt} />
      ))}
    </>
  );
}

function PromptField({ name, template }: Prompt): VNode {
  const textarea = useRef<HTMLTextAreaElement>(null);
  const variables = variablesText(variablesOf(template));
  const copy = (): void => {
    if (!textarea.current) return;
    textarea.current.value = template;
    textarea.current.dispatchEvent(new Event('input', { bubbles: true }));
    textarea.current.focus();
  };
  return (
    <div class="stack tight">
      <Field label={`New ${promptTitle(name)}`} hint="optional">
        <textarea ref={textarea} name={FIELD_PREFIX + name} rows={3} placeholder="The live one is kept" />
      </Field>
      {variables && <p class="muted small">{variables}</p>}
      {template && <Button onClick={copy}>Copy in the live {promptTitle(name)}</Button>}
    </div>
  );
}

/** Picks the prompts that were filled in out of a form's values. */
export function promptsFromForm(fields: Record<string, string | undefined>): Pick<StartRequest, 'prompt' | 'prompts'> {
  const { [MAIN_PROMPT]: prompt, ...prompts } = Object.fromEntries(
    Object.entries(fields).flatMap(([field, text]) =>
      field.startsWith(FIELD_PREFIX) && text ? [[field.slice(FIELD_PREFIX.length), text]] : [],
    ),
  );
  return { prompt, prompts };
}
