import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { StartRequest } from '../../api/rollouts/start.ts';
import { variablesText } from '../../format/rollout.ts';
import { MAIN_PROMPT, type Prompt, promptTitle, variablesOf } from '../../providers/prompts.ts';
import { Button, Field } from './controls.tsx';

const FIELD = 'prompt:';

/** A field for each of a suite's prompts. A suite that has none can be given one. */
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
  const area = useRef<HTMLTextAreaElement>(null);
  const variables = variablesText(variablesOf(template));
  const copy = (): void => {
    if (!area.current) return;
    area.current.value = template;
    area.current.dispatchEvent(new Event('input', { bubbles: true }));
    area.current.focus();
  };
  return (
    <div class="stack tight">
      <Field label={`New ${promptTitle(name)}`} hint="optional">
        <textarea ref={area} name={FIELD + name} rows={3} placeholder="The live one is kept" />
      </Field>
      {variables && <p class="muted small">{variables}</p>}
      {template && <Button onClick={copy}>Copy in the live {promptTitle(name)}</Button>}
    </div>
  );
}

/** Those that were filled in, from a form's fields. */
export function promptsFromForm(fields: Record<string, string | undefined>): Pick<StartRequest, 'prompt' | 'prompts'> {
  const { [MAIN_PROMPT]: prompt, ...prompts } = Object.fromEntries(
    Object.entries(fields).flatMap(([field, text]) =>
      field.startsWith(FIELD) && text ? [[field.slice(FIELD.length), text]] : [],
    ),
  );
  return { prompt, prompts };
}
