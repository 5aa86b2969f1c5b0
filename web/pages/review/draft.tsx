import type { VNode } from 'preact';
import type { CaseDraft } from '../../../evals/review/draft.ts';
import { MessageList } from '../../components/messages.tsx';

/**
 * Shows a drafted case. If its input is a single question it is left out, because the form has an editable field for
 * it.
 */
export function DraftText({ draft }: { draft: CaseDraft }): VNode {
  const { prompt, vars = {}, tools, input, context, tool_results, checks } = draft;
  return (
    <div class="frozen stack tight" role="group" aria-label="The text of the case" tabIndex={0}>
      {prompt && <Line label="Prompt" text={prompt} />}
      {Object.entries(vars).map(([name, value]) => (
        <Line key={name} label={`{{${name}}}`} text={value} />
      ))}
      {tools && <Line label="Tools on offer" text={tools.join(', ') || 'none'} />}
      {typeof input !== 'string' && <MessageList messages={input} open="all" />}
      {context?.map(({ id, text }, at) => (
        <Line key={at} label={`Retrieved ${id}`} text={text} />
      ))}
      {tool_results?.map(({ name, arguments: given, result }, at) => (
        <code key={at}>
          {name} {JSON.stringify(given)} → {JSON.stringify(result)}
        </code>
      ))}
      {checks?.map(({ type, value }, at) => (
        <Line key={at} label="Check" text={`${type} ${JSON.stringify(value)}`} />
      ))}
    </div>
  );
}

const Line = ({ label, text }: { label: string; text: string }): VNode => (
  <p dir="auto">
    <strong>{label}:</strong> {text}
  </p>
);
