import type { VNode } from 'preact';
import type { RolloutReport } from '../../../api/rollouts/schemas.ts';
import { variablesText } from '../../../format/rollout.ts';
import { withoutKey } from '../../../providers/keys.ts';
import { promptsOf, promptTitle, templateOf, variablesOf } from '../../../providers/prompts.ts';
import type { Arm } from '../../../traffic/route.ts';
import { formatList } from '../../../util/wording.ts';
import { ReleasePanel } from '../../components/messages.tsx';

const PARTS = { tools: 'tools', params: 'parameter rules', provider: 'provider' };

/** One part of both releases, as text. */
interface Part extends Record<Arm, string | undefined> {
  title: string;
  isPrompt?: boolean;
}

function changedParts({ baseline, candidate }: RolloutReport['releases']): Part[] {
  const names = new Set([baseline, candidate].flatMap(promptsOf).map(({ name }) => name));
  const parts: Part[] = [
    ...[...names].map((name) => ({
      title: promptTitle(name),
      isPrompt: true,
      baseline: templateOf(baseline, name),
      candidate: templateOf(candidate, name),
    })),
    ...(Object.keys(PARTS) as (keyof typeof PARTS)[]).map((part) => ({
      title: PARTS[part],
      baseline: JSON.stringify(withoutKey(baseline)[part], null, 2),
      candidate: JSON.stringify(withoutKey(candidate)[part], null, 2),
    })),
  ];
  return parts.filter((part) => part.baseline !== part.candidate);
}

/** A release is more than its model, and the title names only that. */
export function ReleaseDiff({ rollout: { releases } }: { rollout: RolloutReport }): VNode | null {
  const parts = changedParts(releases);
  if (parts.length === 0) return null;
  return (
    <details class="changes">
      <summary>This rollout changes the {formatList(parts.map(({ title }) => title))}</summary>
      {parts.map(({ title, isPrompt, baseline, candidate }) => (
        <div key={title} class="sides">
          <Version title={`The baseline's ${title}`} text={baseline} other={candidate} isPrompt={isPrompt} />
          <Version title={`The candidate's ${title}`} text={candidate} other={baseline} isPrompt={isPrompt} />
        </div>
      ))}
    </details>
  );
}

/** The lines that the `other` version lacks are marked. */
function Version({ title, text, other, isPrompt }: Omit<Part, Arm> & { text?: string; other?: string }): VNode {
  const shared = new Set(other?.split('\n'));
  const variables = isPrompt && variablesText(variablesOf(text ?? ''));
  return (
    <ReleasePanel title={title} model="">
      <div class="message tool">
        <p dir="auto">
          {text?.split('\n').map((line, at) => [at > 0 && '\n', shared.has(line) ? line : <mark>{line}</mark>]) ??
            'None'}
        </p>
      </div>
      {variables && <p class="muted small">{variables}</p>}
    </ReleasePanel>
  );
}
