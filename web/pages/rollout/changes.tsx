import type { VNode } from 'preact';
import type { RolloutReport } from '../../../api/shapes.ts';
import { listed } from '../../../evals/words.ts';
import { Side } from '../../parts/messages.tsx';

const PARTS = { prompt: 'prompt', tools: 'tools', params: 'parameter rules', provider: 'provider' };

/** A release is more than its model, and the title names only that. */
export function Changes({ rollout: { releases } }: { rollout: RolloutReport }): VNode | null {
  const textOf = (value: unknown): string =>
    typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? 'None');
  const parts = (Object.keys(PARTS) as (keyof typeof PARTS)[]).filter(
    (part) => textOf(releases.baseline[part]) !== textOf(releases.candidate[part]),
  );
  if (parts.length === 0) return null;
  return (
    <details class="changes">
      <summary>This rollout changes the {listed(parts.map((part) => PARTS[part]))}</summary>
      {parts.map((part) => (
        <div key={part} class="sides">
          {(['baseline', 'candidate'] as const).map((arm) => (
            <Side key={arm} title={`The ${arm}'s ${PARTS[part]}`} model="">
              <div class="message tool">
                <p dir="auto">{textOf(releases[arm][part])}</p>
              </div>
            </Side>
          ))}
        </div>
      ))}
    </details>
  );
}
